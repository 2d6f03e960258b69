// SPDX-License-Identifier: GPL-2.0-only
/* The complete NAT, correct with no XDP program attached. */
#include "count.h"
#include "egress.h"
#include "ingress.h"
#include "stateless.h"

#define PACKET_HOST 0
#define PACKET_BROADCAST 1

char LICENSE[] SEC("license") = "GPL";

INLINE bool flow_carry(const struct frame *frame, const void *end,
		       const struct __sk_buff *skb, __u32 *egress)
{
	struct xnat_half *half;
	struct xnat_key key;

	if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
		return false;
	half = bpf_map_lookup_elem(&xnat_halves, &key);
	if (unlikely(!half ||
		     !hop_is_leased(&half->hop, skb->ifindex, clock_now())))
		return false;
	*egress = half->hop.egress;
	return frame_carry(frame, end, half, half->hop.mtu) == XNAT_CONTINUE;
}

/* Returns where a rewritten frame is to go, or 0 for an untouched one. */
INLINE __u32 fast_path(struct __sk_buff *skb, bool stateless)
{
	const void *end = (void *)(long)skb->data_end;
	struct frame frame;
	__u32 egress = 0;

	if (unlikely(skb->vlan_present || skb->gso_size ||
		     !frame_parse(&frame, (void *)(long)skb->data, end,
				  skb->len)))
		return 0;
	if (unlikely(stateless
			     ? stateless_carry(&frame, end, skb, skb->ifindex,
					       false, &egress) != XNAT_CONTINUE
			     : !flow_carry(&frame, end, skb, &egress)))
		return 0;
	count(XNAT_BY_TC, 1, frame.length);
	return egress;
}

INLINE enum xnat_outcome stateless_handle(struct visit *in)
{
	const struct packet *packet = &in->work->packet;
	const enum xnat_outcome outcome = packet_needs_kernel(packet);
	struct xnat_key key = packet->key;

	if (packet->fragment)
		key.tuple.sport = key.tuple.dport = 0;
	if (!stateless_route(&in->work->route, &in->run, &in->work->link,
			     in->work->ifindex, &key, packet->tos))
		return XNAT_UP_NO_ROUTE;
	if (outcome != XNAT_CONTINUE)
		return outcome;
	if (packet->largest > in->work->route.fib.mtu_result)
		return XNAT_UP_TOO_BIG;
	return packet_send(&in->run, packet, &in->work->route,
			   route_needs_probe(&in->run, &in->work->route))
		       ? XNAT_BY_TC
		       : XNAT_DROP_INTERNAL;
}

INLINE bool is_deniable_broadcast(const struct visit *in,
				  const struct __sk_buff *skb)
{
	return features.deny_in && skb->pkt_type == PACKET_BROADCAST &&
	       in->work->link.role == XNAT_WAN;
}

INLINE enum xnat_outcome arrive(struct visit *in, struct __sk_buff *skb,
				bool stateless)
{
	const __u32 protocol = skb->protocol;

	if (is_on_vlan(skb) ||
	    (skb->pkt_type != PACKET_HOST && !is_deniable_broadcast(in, skb)))
		return XNAT_UP_NOT_IPV4;
	/* The kernel would strip a run of VLAN 0 tags and not come here again. */
	if (features.nat && (protocol == bpf_htons(ETH_P_8021Q) ||
			     protocol == bpf_htons(ETH_P_8021AD)))
		return XNAT_DROP_MALFORMED;
	if (protocol != bpf_htons(ETH_P_IP))
		return XNAT_UP_NOT_IPV4;
	if (!packet_parse(&in->work->packet, skb))
		return XNAT_DROP_MALFORMED;
	barrier();
	if (features.deny_in && skb->pkt_type != PACKET_HOST)
		return router_welcomes(&in->run, &in->work->packet.key)
			       ? XNAT_UP_NOT_IPV4
			       : XNAT_DROP_DENIED;
	return stateless ? stateless_handle(in) : arrival_handle(in);
}

INLINE int conclude(struct work *work, enum xnat_outcome outcome)
{
	outcome = settle(work, outcome);
	count(outcome, work->packet.segments, work->packet.bytes);
	return work->refused ? TC_ACT_REDIRECT : tc_action(outcome);
}

INLINE int ingress(struct __sk_buff *skb, bool stateless)
{
	const __u32 egress = fast_path(skb, stateless);
	struct visit in;

	if (likely(egress))
		return skb_redirect(skb, egress);

	if (!visit_start(&in, skb, HOOK_INGRESS))
		return TC_ACT_UNSPEC;
	return conclude(in.work, arrive(&in, skb, stateless));
}

SEC("tc")
int xnat_ingress(struct __sk_buff *skb)
{
	return ingress(skb, false);
}

SEC("tc")
int xnat_route(struct __sk_buff *skb)
{
	return ingress(skb, true);
}

INLINE enum xnat_outcome depart(struct visit *out, struct __sk_buff *skb)
{
	const struct xnat_link *from;

	if (skb->protocol != bpf_htons(ETH_P_IP) || is_on_vlan(skb))
		return XNAT_OUT_NOT_IPV4;
	out->work->from_ifindex = skb->ingress_ifindex;
	if (!packet_parse(&out->work->packet, skb))
		return out->work->from_ifindex ? XNAT_DROP_MALFORMED
					       : XNAT_OUT_ROUTER;
	barrier();
	from = link_find(out->work->from_ifindex);
	out->work->from = from ? *from : (struct xnat_link){};
	barrier();
	return departure_handle(out);
}

SEC("tc")
int xnat_egress(struct __sk_buff *skb)
{
	struct visit out;

	if (likely(skb_take_tag(skb)))
		return TC_ACT_UNSPEC;

	if (!visit_start(&out, skb, HOOK_EGRESS))
		return TC_ACT_UNSPEC;
	return conclude(out.work, depart(&out, skb));
}
