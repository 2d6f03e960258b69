/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One packet's visit to the slow path of a TC program.
 *
 * What is learnt about it is kept in a map, not on the stack. The verifier
 * tracks the stack, and would walk each stage once for every way through the
 * stages before; of a map it knows nothing, and so walks each about once. On
 * the board that is the difference between loading in 2 s and in 20.
 */
#pragma once

#include "packet6.h"
#include "port.h"
#include "table.h"

#define NO_WAN_ADDR 0xffffffffU

struct work {
	struct packet packet;
	struct route route;
	struct xnat_link link; /* where the program runs */
	struct xnat_link from; /* at egress; has no role if it is not xnat's */
	struct xnat_key key; /* that the packet's flow is found by */
	struct xnat_key admitted; /* that a rule once let the flow in by */
	struct xnat_tuple to; /* what the packet becomes */
	struct xnat_tuple quote_to;
	struct xnat_target target;
	struct xnat_pending_dnat note;
	struct xnat_datagram_key datagram_key;
	struct xnat_datagram datagram;
	struct port_choice choice;
	struct sweep sweep;
	__u32 ifindex;
	__u32 from_ifindex; /* at egress; 0 for a packet that the router made */
	__u32 outcome;
	__u32 slot;
	__u32 mtu;
	enum xnat_kind kind; /* of the flow that the packet needs */
	bool probe;
	bool routers; /* the source address is the router's */
	bool shared; /* its destination is an address that the hosts share */
	bool inward; /* it is on its way from a WAN to a translated host */
	bool noted; /* `note` is about it, or about what it answers */
	bool refused; /* it has been turned into an ICMP error for its sender */
};

enum hook {
	HOOK_INGRESS,
	HOOK_EGRESS,
	HOOKS
};

MAP(xnat_work, PERCPU_ARRAY, __u32, struct work, HOOKS, 0);

struct visit {
	struct run run;
	struct view view;
	struct work *work;
};

INLINE bool visit_start(struct visit *visit, struct __sk_buff *skb,
			enum hook hook)
{
	const struct xnat_link *link = link_find(skb->ifindex);
	struct work *work = map_at(&xnat_work, hook);

	if (!link || !work || !run_start(&visit->run, skb, clock_now()))
		return false;
	visit->work = work;
	work->link = *link;
	work->ifindex = skb->ifindex;
	work->probe = work->inward = work->noted = work->refused = false;
	packet_start(&work->packet, skb, link);
	return true;
}

/* IPv6 is routed, never translated. */
INLINE bool translates(const struct work *work)
{
	return features.nat && !packet_is_ipv6(&work->packet);
}

/* Whether the flow that the packet's key has found is really the packet's. */
INLINE bool visit_owns_view(const struct visit *visit)
{
	const struct packet *packet = &visit->work->packet;

	return !packet_is_ipv6(packet) ||
	       view_has_addresses(&visit->view, &packet->addresses);
}

INLINE bool is_exempt(__be32 inside, __be32 remote)
{
	return policy_exempts(&policy, &features.lengths, inside, remote);
}

/* An inner router that has an outside address sends from it (RFC 5508 REQ-5c). */
INLINE void error_map_sender(struct work *work)
{
	if (!features.lengths.rules)
		return;
	work->target.origin = XNAT_OUTBOUND;
	barrier();
	rule_find_outbound(&policy, features.lengths.rules, &work->packet.key,
			   rule_clock(), &work->target);
	barrier();
	if (work->target.origin == XNAT_MAP_ADDRESS)
		work->to.saddr = work->target.addr;
}

/* Ends a stage: the next knows only what the map says. */
INLINE enum xnat_outcome settle(struct work *work, enum xnat_outcome outcome)
{
	work->outcome = outcome;
	barrier();
	return work->outcome;
}
