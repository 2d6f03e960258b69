// SPDX-License-Identifier: GPL-2.0-only
/*
 * The accelerator. It carries a packet whole or passes it on untouched, and
 * is an object of its own because libxdp loads all that an object holds.
 */
#include "admit.h"
#include "count.h"
#include "flow.h"
#include "frame.h"
#include "stateless.h"

char LICENSE[] SEC("license") = "GPL";

/* Twice a second, a busy half shows its flow that it lives, and asks the FIB. */
INLINE enum xnat_outcome renew(struct xdp_md *ctx, struct xnat_half *half,
			       const struct frame *frame, __u32 now)
{
	const __u32 ifindex = ctx->ingress_ifindex;
	const struct xnat_link *from, *to;
	struct route route;
	struct view view;
	struct run run;

	if (!run_start(&run, ctx, now) || !view_of_half(&view, half) ||
	    !flow_is_live(&run, view.flow))
		return XNAT_PASS_NO_FLOW;
	if (near_end(&view)->ifindex != ifindex ||
	    !view_is_carried(&run, &view) || flow_may_be_timed(view.flow))
		return XNAT_PASS_NOT_CARRIED;
	if (!flow_route(&route, &run, view.flow, view.side, ifindex,
			frame->ip->tos))
		return XNAT_PASS_NEXT_HOP;
	from = link_find(ifindex);
	to = link_find(route.fib.ifindex);
	if (!from || !to || !view_may_leave_by(&view, to) ||
	    route_needs_probe(&run, &route))
		return XNAT_PASS_NEXT_HOP;

	if (!frame_is_sound(frame, from->mac, half->hop.address_sum))
		return XNAT_PASS_UNUSUAL;

	flow_note(&run, &view, 0);
	flow_extend_holds(&run, view.flow);
	view_lease(&view, &run, &route, ifindex, from, to);
	return XNAT_CONTINUE;
}

INLINE enum xnat_outcome flow_carry(const struct frame *frame, const void *end,
				    struct xdp_md *ctx, __u32 *egress)
{
	enum xnat_outcome outcome;
	struct xnat_half *half;
	struct xnat_key key;
	__u32 now;

	if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
		return XNAT_PASS_UNUSUAL;
	half = bpf_map_lookup_elem(&xnat_halves, &key);
	if (unlikely(!half))
		return XNAT_PASS_NO_FLOW;

	now = clock_now();
	if (unlikely(!hop_is_leased(&half->hop, ctx->ingress_ifindex, now))) {
		outcome = renew(ctx, half, frame, now);
		if (outcome != XNAT_CONTINUE)
			return outcome;
	}
	*egress = half->hop.egress;
	return frame_carry(frame, end, half, half->hop.xdp_mtu);
}

/*
 * With deny-in, junk for an address that the hosts share goes no further. What
 * takes more judgement, such as a fragment or an ICMP error, is left to TC.
 */
INLINE bool is_denied(const struct frame *frame, const void *end,
		      struct xdp_md *ctx)
{
	const struct xnat_link *link = link_find(ctx->ingress_ifindex);
	struct xnat_target target;
	struct xnat_key key;
	struct run run;

	return link && link->role == XNAT_WAN &&
	       frame_key(frame, end, 0, &key) &&
	       is_shared_addr(key.tuple.daddr, link->addr) &&
	       !bpf_map_lookup_elem(&xnat_halves, &key) &&
	       run_start(&run, ctx, clock_now()) &&
	       !router_welcomes(&run, &key) &&
	       !admit(&run, &key, true, false, &target);
}

INLINE int pass_up(enum xnat_outcome outcome, __u32 size)
{
	count(outcome, 1, size - ETH_HLEN);
	return XDP_PASS;
}

INLINE int accelerate(struct xdp_md *ctx, bool stateless)
{
	void *data = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	enum xnat_outcome outcome;
	struct frame frame;
	__u32 egress = 0;

	if (unlikely(!frame_parse(&frame, data, end, end - data)))
		return pass_up(XNAT_PASS_UNUSUAL, end - data);
	outcome = stateless
			  ? stateless_carry(&frame, end, ctx,
					    ctx->ingress_ifindex, true, &egress)
			  : flow_carry(&frame, end, ctx, &egress);
	if (likely(outcome == XNAT_CONTINUE)) {
		count(XNAT_BY_XDP, 1, frame.length);
		return (int)bpf_redirect(egress, 0);
	}
	if (!stateless && features.deny_in && is_denied(&frame, end, ctx)) {
		count(XNAT_DROP_DENIED, 1, frame.length);
		return XDP_DROP;
	}
	return pass_up(outcome, end - data);
}

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	return accelerate(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return accelerate(ctx, true);
}
