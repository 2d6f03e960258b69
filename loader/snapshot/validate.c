// SPDX-License-Identifier: GPL-2.0-only
/* The datapath trusts its table, so each field is checked, not only the checksum. */
#include "snapshot/validate.h"

static bool is_inbound(const struct xnat_flow *flow)
{
	return flow->flags & XNAT_INBOUND;
}

static bool kind_fits(const struct xnat_flow *flow)
{
	return flow->kind == XNAT_ROUTED ||
	       (!flow->key[XNAT_INSIDE].ipv6 &&
		(flow->kind == XNAT_NAT || flow->kind == XNAT_HAIRPIN));
}

static bool protocol_fits(const struct xnat_key *key)
{
	if (key->protocol == (key->ipv6 ? XNAT_ICMP6 : IPPROTO_ICMP))
		return key->echo == XNAT_ECHO_REQUEST ||
		       key->echo == XNAT_ECHO_REPLY;
	return !key->echo && (key->ipv6 || !is_untranslatable(key->protocol));
}

static bool roles_fit(const struct xnat_flow *flow)
{
	const enum xnat_role inside = flow->end[XNAT_INSIDE].role;
	const enum xnat_role outside = flow->end[XNAT_OUTSIDE].role;

	if (flow->kind == XNAT_ROUTED)
		return (inside == XNAT_LAN || inside == XNAT_WAN) &&
		       (outside == XNAT_LAN || outside == XNAT_WAN);
	return inside == XNAT_LAN &&
	       outside == (flow->kind == XNAT_NAT ? XNAT_WAN : XNAT_LAN);
}

static bool interface_fits(const struct xnat_flow_end *end,
			   const struct saved_head *head)
{
	if (!end->ifindex || end->ifindex == SAVED_GONE)
		return true;
	return end->ifindex <= head->interfaces.count &&
	       head->interfaces.items[end->ifindex - 1].role == end->role;
}

/* Only translation changes the endpoint that `side` sends from. */
static bool is_untranslated(const struct xnat_flow *flow, enum xnat_side side)
{
	const struct xnat_tuple *sent = &flow->key[side].tuple;
	const struct xnat_tuple *back = &flow->key[!side].tuple;

	return sent->saddr == back->daddr && sent->sport == back->dport;
}

static bool addresses_fit(const struct saved_flow *saved, enum xnat_side side)
{
	const struct xnat_flow *flow = &saved->flow;
	const struct xnat_key *key = &flow->key[side];
	const bool translated = flow->kind == XNAT_HAIRPIN ||
				(flow->kind == XNAT_NAT && side == XNAT_INSIDE);

	if (!translated && !is_untranslated(flow, side))
		return false;
	if (key->ipv6)
		return is_routable6(&saved->addresses.end[side]);
	return is_unicast(key->tuple.saddr) && is_unicast(key->tuple.daddr);
}

static bool ports_fit(const struct xnat_key *key)
{
	return key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP ||
	       ((key->echo == XNAT_ECHO_REQUEST || !key->tuple.sport) &&
		(key->echo == XNAT_ECHO_REPLY || !key->tuple.dport));
}

static bool origin_fits(const struct xnat_flow *flow)
{
	const enum xnat_origin origin = flow->origin;
	const bool let_in =
		origin >= XNAT_MAP_ADDRESS && origin <= XNAT_DEFAULT_HOST;

	switch (flow->kind) {
	case XNAT_ROUTED:
		/* Map layout 1 calls all of these outbound. */
		return is_inbound(flow)
			       ? origin == XNAT_ROUTED_IN &&
					 flow->end[XNAT_INSIDE].role == XNAT_WAN
			       : origin == XNAT_OUTBOUND;
	case XNAT_HAIRPIN:
		return let_in && !is_inbound(flow);
	default:
		return is_inbound(flow) ? let_in : origin <= XNAT_FORWARD;
	}
}

static bool timer_fits(const struct xnat_flow *flow)
{
	const struct xnat_key *key = &flow->key[XNAT_INSIDE];

	if (key->protocol == IPPROTO_TCP)
		return flow->timer == XNAT_TIMER_TCP ||
		       flow->timer == XNAT_TIMER_TRANSITORY ||
		       flow->timer == XNAT_TIMER_CLOSED ||
		       (flow->timer == XNAT_TIMER_INBOUND_TCP &&
			is_inbound(flow));
	if (key->echo || key->protocol == IPPROTO_ICMP)
		return flow->timer == XNAT_TIMER_ICMP;
	return flow->timer == XNAT_TIMER_UDP ||
	       (flow->timer == XNAT_TIMER_INBOUND_UDP && is_inbound(flow));
}

static bool state_fits(const struct xnat_flow *flow)
{
	const struct xnat_flow_end *inside = &flow->end[XNAT_INSIDE];
	const struct xnat_flow_end *outside = &flow->end[XNAT_OUTSIDE];

	if (flow->key[XNAT_INSIDE].protocol == IPPROTO_TCP)
		return flow->reset <= 1 + XNAT_OUTSIDE;
	return !(flow->reset | inside->acked | inside->fin | outside->acked |
		 outside->fin) &&
	       (flow->originator == XNAT_OUTSIDE) ==
		       (flow->kind == XNAT_NAT && is_inbound(flow));
}

/* A host that was reached from elsewhere holds a port only if that led to it. */
static bool binding_fits(const struct xnat_flow *flow, enum xnat_side side)
{
	const bool holds = flow->flags & XNAT_HOLDS_PORT << side;
	const bool reached = side == XNAT_INSIDE ? is_inbound(flow)
						 : flow->kind == XNAT_HAIRPIN;

	if (flow->kind == XNAT_ROUTED ||
	    !has_ports(flow->key[XNAT_INSIDE].protocol))
		return !holds && flow->origin != XNAT_FILTERING;
	if (reached)
		return holds == (flow->origin == XNAT_FILTERING);
	return side == XNAT_INSIDE || !holds;
}

static const char *check_side(const struct saved_flow *saved,
			      const struct saved_head *head,
			      enum xnat_side side)
{
	const struct xnat_flow *flow = &saved->flow;

	if (!interface_fits(&flow->end[side], head))
		return "interface";
	if (!ports_fit(&flow->key[side]))
		return "port";
	if (!addresses_fit(saved, side))
		return "address";
	return binding_fits(flow, side) ? NULL : "port binding";
}

const char *saved_flow_validate(const struct saved_flow *saved,
				const struct saved_head *head)
{
	const struct xnat_flow *flow = &saved->flow;

	if (!kind_fits(flow))
		return "kind";
	if (!protocol_fits(&flow->key[XNAT_INSIDE]))
		return "protocol";
	if (!roles_fit(flow))
		return "role";
	if (!origin_fits(flow))
		return "origin";
	if (!timer_fits(flow))
		return "timer";
	if (!state_fits(flow))
		return "state";
	return check_side(saved, head, XNAT_INSIDE)
		       ?: check_side(saved, head, XNAT_OUTSIDE);
}
