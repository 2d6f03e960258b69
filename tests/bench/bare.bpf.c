// SPDX-License-Identifier: GPL-2.0-only
/*
 * The floor: a redirect that reads nothing. Both benchmarks number the WAN
 * right after the LAN, which spares these programs even a map lookup.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

SEC("xdp")
int bare_xdp(struct xdp_md *ctx)
{
	return (int)bpf_redirect(ctx->ingress_ifindex + 1, 0);
}

SEC("tc")
int bare_tc(struct __sk_buff *skb)
{
	return (int)bpf_redirect(skb->ifindex + 1, 0);
}

char LICENSE[] SEC("license") = "GPL";
