// SPDX-License-Identifier: GPL-2.0-only
/*
 * Somebody else's programs, for xnat to meet on an interface. The XDP one takes
 * a lock and an atomic, to prove that the search for those can find them.
 */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

struct tally {
	struct bpf_spin_lock lock;
	__u32 locked;
	__u32 atomic;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tally);
} foreign_tally SEC(".maps");

SEC("xdp")
int foreign_xdp(void *ctx __attribute__((unused)))
{
	__u32 first = 0;
	struct tally *tally = bpf_map_lookup_elem(&foreign_tally, &first);

	if (!tally)
		return XDP_ABORTED;
	bpf_spin_lock(&tally->lock);
	tally->locked++;
	bpf_spin_unlock(&tally->lock);
	__sync_fetch_and_add(&tally->atomic, 1);
	return XDP_PASS;
}

SEC("tc")
int foreign_tc(void *ctx __attribute__((unused)))
{
	return TC_ACT_UNSPEC;
}

SEC("classifier")
int foreign_ok(void *ctx __attribute__((unused)))
{
	return TC_ACT_OK;
}

char licence[] SEC("license") = "GPL";
