// SPDX-License-Identifier: GPL-2.0-only
/* The complete NAT, correct with no XDP program attached. */
#include "count.h"
#include "egress.h"
#include "express.h"
#include "ingress.h"
#include "stateless.h"

#define PACKET_HOST 0
#define PACKET_OTHERHOST 3

char LICENSE[] SEC("license") = "GPL";

INLINE const struct xnat_nexthop *flow_carry(struct frame *frame,
					     const void *end)
{
	struct xnat_half *half;
	struct key_words key;

	if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
		return NULL;
	half = frame_half(frame, &key);
	if (unlikely(!half ||
		     !frame_has_lease(frame, &half->nexthop, clock_now()) ||
		     frame_carry(frame, end, half, half->nexthop.mtu) !=
			     XNAT_CONTINUE))
		return NULL;
	return &half->nexthop;
}

INLINE const struct xnat_nexthop *
stateless_carry(struct frame *frame, const void *end, struct __sk_buff *skb)
{
	const struct xnat_nexthop *hop = stateless_hop(frame, skb);

	return likely(hop &&
		      frame_route(frame, end, hop, hop->mtu) == XNAT_CONTINUE)
		       ? hop
		       : NULL;
}

/* Returns where a rewritten frame is to go, or 0 for an untouched one. */
INLINE __u32 frame_send(struct __sk_buff *skb, struct ethhdr *eth,
			const void *end, const bool stateless, const bool ipv6)
{
	struct frame frame = { .eth = eth, .gate = skb->ifindex };
	const struct xnat_nexthop *hop;

	if (unlikely(!frame_parse(&frame, eth + 1, end, skb->len - ETH_HLEN,
				  ipv6)))
		return 0;
	hop = stateless ? stateless_carry(&frame, end, skb)
			: flow_carry(&frame, end);
	if (unlikely(!hop))
		return 0;
	frame_address(&frame, hop);
	/* A link with no Ethernet header would send the padding as data. */
	if (unlikely(frame.padded) && mac_is_zero(hop->smac))
		bpf_skb_change_tail(skb, ETH_HLEN + frame.length, 0);
	count_carried(XNAT_BY_TC, frame.length);
	return hop->egress;
}

/* The same, from a link with no Ethernet header. Only memory can fail it late. */
INLINE __u32 bare_send(struct __sk_buff *skb, void *ip, const void *end,
		       const bool stateless, const bool ipv6)
{
	struct frame frame = { .gate = skb->ifindex, .vouched = true };
	const struct xnat_nexthop *hop;
	struct ethhdr *eth;

	if (!frame_parse(&frame, ip, end, skb->len, ipv6) || frame.padded)
		return 0;
	hop = stateless ? stateless_carry(&frame, end, skb)
			: flow_carry(&frame, end);
	if (!hop)
		return 0;
	if (!mac_is_zero(hop->smac)) {
		const long error = bpf_skb_change_head(skb, ETH_HLEN, 0);

		eth = (void *)(long)skb->data;
		if (error || (void *)(eth + 1) > (void *)(long)skb->data_end) {
			count(XNAT_DROP_INTERNAL, 1, frame.length);
			return XNAT_NO_IFINDEX;
		}
		macs_copy(eth, hop->dmac);
		eth->h_proto = bpf_htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	}
	count_carried(XNAT_BY_TC, frame.length);
	return hop->egress;
}

/* A tunnel hands over its packets with the outer headers still in front. */
INLINE bool has_link_header(struct __sk_buff *skb)
{
	const void *data = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;
	const __u32 linear = bytes_between(data, end);
	__u8 last;

	return linear - 1 < 0xffff &&
	       bpf_skb_load_bytes_relative(skb, linear - 1, &last, sizeof(last),
					   BPF_HDR_START_NET);
}

/* A link with no Ethernet header leases with a MAC of zeros, which no IP fits. */
INLINE __u32 fast_path(struct __sk_buff *skb, const bool stateless)
{
	struct ethhdr *eth = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;

	if (unlikely(skb->vlan_present || skb->gso_size ||
		     (void *)(eth + 1) + LEAST_PACKET > end))
		return 0;
	if (likely(eth_type(eth) == bpf_htons(ETH_P_IP)))
		return frame_send(skb, eth, end, stateless, false);
	if (features.ipv6 && eth_type(eth) == bpf_htons(ETH_P_IPV6))
		return frame_send(skb, eth, end, stateless, true);

	if (has_link_header(skb))
		return 0;
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return bare_send(skb, eth, end, stateless, false);
	return features.ipv6 && skb->protocol == bpf_htons(ETH_P_IPV6)
		       ? bare_send(skb, eth, end, stateless, true)
		       : 0;
}

INLINE enum xnat_outcome stateless_handle(struct visit *in)
{
	struct work *work = in->work;
	const struct packet *packet = &work->packet;
	const enum xnat_outcome outcome = packet_needs_kernel(packet);
	struct question question = {
		.key = packet->key,
		.addresses = packet_is_ipv6(packet) ? &packet->addresses : NULL,
		.ifindex = work->ifindex,
		.class = packet->class,
	};

	if (packet->fragment)
		question.key.tuple.sport = question.key.tuple.dport = 0;
	if (!stateless_route(&work->route, &in->run, &work->link, &question))
		return XNAT_UP_NO_ROUTE;
	if (outcome != XNAT_CONTINUE)
		return outcome;
	if (packet->largest > work->route.fib.mtu_result)
		return XNAT_UP_TOO_BIG;
	if (!packet_ready(in->run.ctx, packet, &work->route))
		return XNAT_DROP_INTERNAL;
	packet_send(&in->run, &work->route,
		    route_needs_probe(&in->run, &work->route));
	return XNAT_BY_TC;
}

INLINE bool is_routed_ipv6(struct visit *visit, struct __sk_buff *skb)
{
	return features.ipv6 && skb->protocol == bpf_htons(ETH_P_IPV6) &&
	       packet_parse_ipv6(&visit->work->packet, skb);
}

/* The kernel forwards no frame for a group, but does take it for the router. */
INLINE bool is_guarded_group_frame(const struct visit *in,
				   const struct __sk_buff *skb)
{
	return features.nat && skb->pkt_type < PACKET_OTHERHOST &&
	       in->work->link.role == XNAT_WAN;
}

INLINE enum xnat_outcome group_frame_handle(const struct visit *in)
{
	const struct xnat_key *key = &in->work->packet.key;
	const struct xnat_addr *own = map_at(&xnat_addrs, key->tuple.daddr);

	if (own && own->role == XNAT_LAN &&
	    !is_exempt(key->tuple.daddr, key->tuple.saddr))
		return XNAT_DROP_WAN_TO_LAN;
	return features.deny_in && !router_welcomes(&in->run, key)
		       ? XNAT_DROP_DENIED
		       : XNAT_UP_NOT_IPV4;
}

INLINE enum xnat_outcome arrive(struct visit *in, struct __sk_buff *skb,
				bool stateless)
{
	const __u32 protocol = skb->protocol;

	if (is_on_vlan(skb) ||
	    (skb->pkt_type != PACKET_HOST && !is_guarded_group_frame(in, skb)))
		return XNAT_UP_NOT_IPV4;
	/* The kernel would strip a run of VLAN 0 tags and not come here again. */
	if (features.nat && (protocol == bpf_htons(ETH_P_8021Q) ||
			     protocol == bpf_htons(ETH_P_8021AD)))
		return XNAT_DROP_MALFORMED;
	/* No helper removes them, but a redirect does. */
	if (!in->work->link.ethernet && has_link_header(skb)) {
		bpf_redirect(skb->ifindex, BPF_F_INGRESS);
		return XNAT_UNWRAPPED;
	}
	if (protocol == bpf_htons(ETH_P_IP)) {
		if (!packet_parse_ipv4(&in->work->packet, skb))
			return XNAT_DROP_MALFORMED;
	} else if (skb->pkt_type != PACKET_HOST || !is_routed_ipv6(in, skb)) {
		return XNAT_UP_NOT_IPV4;
	}
	barrier();
	if (features.nat && skb->pkt_type != PACKET_HOST)
		return group_frame_handle(in);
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
	struct visit in = {};

	if (likely(egress))
		return skb_redirect(skb, egress);

	if (!visit_start(&in, skb, HOOK_INGRESS))
		return TC_ACT_UNSPEC;
	/* A multipath route would go by the NIC's hash, and bpf_fib_lookup not. */
	bpf_set_hash_invalid(skb);
	return conclude(in.work, arrive(&in, skb, stateless));
}

SEC("tc")
int xnat_ingress(struct __sk_buff *skb)
{
	struct ethhdr *eth = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;
	struct xnat_hot *hot = express_frame_place(eth, end);

	if (likely(hot)) {
		const struct xnat_nexthop *hop = &hot->half.nexthop;
		const __u32 now = clock_now();

		if (likely(hop_is_leased(hop, skb->ifindex, now) &&
			   !(skb->vlan_present | skb->gso_size) &&
			   express_carry(eth, skb->len - ETH_HLEN, hot,
					 hop->mtu, XNAT_BY_TC)))
			return skb_redirect(skb, hop->egress);
	}
	barrier();
	return ingress(skb, false);
}

SEC("tc")
int xnat_route(struct __sk_buff *skb)
{
	return ingress(skb, true);
}

INLINE bool is_back_from_ifb(const struct __sk_buff *skb)
{
	const enum xnat_other *other =
		map_at(&xnat_others, skb->ingress_ifindex);

	return other && *other == XNAT_IFB;
}

INLINE enum xnat_outcome depart(struct visit *out, struct __sk_buff *skb)
{
	const struct xnat_link *from;

	if (is_on_vlan(skb))
		return XNAT_OUT_NOT_IPV4;
	out->work->from_ifindex = skb->ingress_ifindex;
	if (skb->protocol != bpf_htons(ETH_P_IP)) {
		if (!is_routed_ipv6(out, skb))
			return XNAT_OUT_NOT_IPV4;
	} else if (!packet_parse_ipv4(&out->work->packet, skb)) {
		return out->work->from_ifindex ? XNAT_DROP_MALFORMED
					       : XNAT_OUT_ROUTER;
	}
	barrier();
	from = link_find(out->work->from_ifindex);
	out->work->from = from ? *from : (struct xnat_link){};
	barrier();
	return departure_handle(out);
}

SEC("tc")
int xnat_egress(struct __sk_buff *skb)
{
	struct visit out = {};

	if (likely(skb_take_tag(skb)))
		return TC_ACT_UNSPEC;
	if (is_uncut_piece(skb))
		return piece_cut(skb);

	if (is_back_from_ifb(skb) || !visit_start(&out, skb, HOOK_EGRESS))
		return TC_ACT_UNSPEC;
	return conclude(out.work, depart(&out, skb));
}
