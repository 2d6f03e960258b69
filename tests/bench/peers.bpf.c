// SPDX-License-Identifier: GPL-2.0-only
/* The router's two neighbours in the host benchmark. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <bpf/bpf_helpers.h>

#include "peers.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct peers);
} bench_peers SEC(".maps");

static __always_inline struct peers *peers_get(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&bench_peers, &key);
}

/*
 * The router gets bare frames in its receive ring, as from a NIC, and not
 * socket buffers whose allocation the sender has already paid for.
 */
SEC("xdp")
int bench_feed(struct xdp_md *ctx __attribute__((unused)))
{
	const struct peers *peers = peers_get();

	return peers ? (int)bpf_redirect(peers->entry_ifindex, 0) : XDP_ABORTED;
}

static __always_inline void ethernet_reverse(struct ethhdr *ethernet)
{
	struct ethhdr old = *ethernet;

	__builtin_memcpy(ethernet->h_dest, old.h_source, ETH_ALEN);
	__builtin_memcpy(ethernet->h_source, old.h_dest, ETH_ALEN);
}

SEC("xdp")
int bench_sink(struct xdp_md *ctx)
{
	struct ethhdr *ethernet = (void *)(long)ctx->data;
	union datagram *datagram = (void *)(ethernet + 1);
	struct peers *peers = peers_get();
	__u32 queue = ctx->rx_queue_index % MAX_LANES;
	enum arrival arrival;

	if (!peers || (void *)(datagram + 1) > (void *)(long)ctx->data_end ||
	    ethernet->h_proto != bpf_htons(ETH_P_IP))
		return XDP_DROP;

	if (peers->inward)
		datagram_reverse(datagram);
	arrival = datagram_judge(datagram);
	peers->tallies[queue].arrivals[arrival]++;
	if (!peers->answering)
		return XDP_DROP;

	ethernet_reverse(ethernet);
	datagram_reverse(datagram);
	return XDP_TX;
}

char LICENSE[] SEC("license") = "GPL";
