// SPDX-License-Identifier: GPL-2.0-only
/*
 * The floor for many flows: a redirect that updates one cache line, which the packet's
 * source chooses from an array far larger than the cache.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <bpf/bpf_helpers.h>

#include "datagram.h"

#define LINE_BITS 19

struct line {
	__u64 packets;
	__u8 unused[56];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct line);
	__uint(max_entries, 1 << LINE_BITS);
	__uint(map_flags, BPF_F_MMAPABLE);
} lines SEC(".maps");

/* As in a table, the packet cannot leave until the line has come. */
SEC("xdp")
int one_miss(struct xdp_md *ctx)
{
	const struct ethhdr *eth = (void *)(long)ctx->data;
	const union datagram *datagram = (void *)(eth + 1);
	struct line *line;
	__u32 index;

	if ((void *)(datagram + 1) > (void *)(long)ctx->data_end)
		return XDP_DROP;
	index = (datagram->ip.saddr * 0x85ebca6bU + datagram->udp.source) *
			0x9e3779b1U >>
		(32 - LINE_BITS);
	line = bpf_map_lookup_elem(&lines, &index);
	if (!line)
		return XDP_DROP;
	return (int)bpf_redirect(
		ctx->ingress_ifindex + 1 + (++line->packets >> 63), 0);
}

char LICENSE[] SEC("license") = "GPL";
