/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opening a trusted host's flow to a WAN at ingress, so that netfilter never sees
 * it. Whatever is in doubt goes to the kernel, as it would with no `trust`.
 */
#pragma once

#include "fwd/offload.h"
#include "nat/dnat.h"
#include "nat/inbound.h"
#include "nat/open.h"

/* Kept in a map: see verifier_merge(). */
struct trust_state {
	struct hook_state hook;
	struct flow_request request; /* the caller sets the key */
	struct open_state open;
	struct route forth, back;
	__u32 class;
};

MAP(xnat_trusting, PERCPU_ARRAY, __u32, struct trust_state, 1, 0);

INLINE bool trust_covers(__be32 saddr)
{
	return prefixes_contain(lists.trust, features.lengths.trust, saddr);
}

/* NULL unless the packet has come from a LAN whose flows may be offloaded. */
INLINE struct trust_state *trust_begin(__u32 iif, __u32 class)
{
	const struct xnat_link *in = link_find(iif);
	struct trust_state *state = map_at(&xnat_trusting, 0);

	if (!in || !state || in->role != XNAT_LAN ||
	    in->offload != XNAT_OFFLOAD_ALL || in->no_trust)
		return NULL;
	words_copy(&state->hook.in, in, sizeof(*in));
	state->hook.iif = iif;
	state->class = class;
	state->open.in_the_way = 0;
	return state;
}

/* An address of the pool or of a rule is routed to a WAN, but leads back inside. */
INLINE bool may_be_hairpin(const struct xnat_key *key)
{
	const void *index = rules_index();

	return is_in_pool(key->tuple.daddr) ||
	       (index &&
		rule_has_endpoint(index, key->tuple.daddr, key->protocol,
				  bpf_ntohs(key->tuple.dport)));
}

INLINE bool trust_applies(const struct run *run, const struct xnat_key *key)
{
	return is_unicast(key->tuple.saddr) && is_unicast(key->tuple.daddr) &&
	       !any_match(lists.keep, features.lengths.keep, &key->tuple,
			  key->protocol, 0) &&
	       !may_be_hairpin(key) && !expected_reply_find(run, key);
}

/* The lookup fails for the router's own addresses. */
INLINE bool trust_route_forth(const struct run *run, struct trust_state *state)
{
	const struct xnat_key *key = &state->request.key;
	const struct xnat_link *out;

	if (!route_lookup_ipv4(&state->forth, run->ctx, state->hook.iif,
			       &key->tuple, key->protocol, state->class))
		return false;
	state->hook.oif = state->forth.fib.ifindex;
	out = link_find(state->hook.oif);
	if (!out || out->role != XNAT_WAN || out->offload != XNAT_OFFLOAD_ALL ||
	    (features.nat && !out->addr && !features.address_count))
		return false;
	words_copy(&state->hook.out, out, sizeof(*out));
	state->request.wan_addr = out->addr;
	if (out->has_subnets)
		request_source_for(&state->request, state->hook.oif,
				   state->forth.fib.ipv4_dst);
	return true;
}

/* The strict check of the source (RFC 3704): answers must go back where it came from. */
INLINE bool trust_route_back(const struct run *run, struct trust_state *state)
{
	const struct xnat_key *key = &state->request.key;
	const struct xnat_tuple back = tuple_reversed(&key->tuple);

	return route_lookup_ipv4(&state->back, run->ctx, state->hook.oif, &back,
				 key->protocol, state->class) &&
	       state->back.fib.ifindex == state->hook.iif;
}

INLINE void trust_keep_route(const struct run *run, __u32 half_index,
			     struct route *route, __u32 ifindex,
			     const struct xnat_link *from,
			     const struct xnat_link *to)
{
	struct xnat_half *half;

	route_apply_link(route, run, to);
	verifier_merge();
	half = neigh_needs_probe(run, route) ? NULL
					     : map_at(&xnat_halves, half_index);
	if (half)
		half_keep_route(half, run, route, ifindex, from, to);
	verifier_merge();
}

INLINE void trust_extend_filtering(struct xnat_flow *flow, __u32 half_index)
{
	struct xnat_half *half = map_at(&xnat_halves, half_index);

	if (half)
		flow_extend_filtering(&(struct flow_ref){ half, flow });
}

/* Tracks the first packet of the flow that was just opened, and offloads it both ways. */
INLINE void trust_offload(const struct run *run, struct trust_state *state)
{
	const struct hook_state *hook = &state->hook;
	struct xnat_flow *flow = map_at(&xnat_flows, state->open.new.slot);

	if (!flow || state->open.new.result != INSERTED)
		return;
	flow->end[XNAT_INSIDE].has_sent = 1;
	if (flow->timer == XNAT_TIMER_TCP)
		flow->timer = XNAT_TIMER_TRANSITORY;
	if (features.filtering != XNAT_FILTER_ADDRESS_PORT)
		trust_extend_filtering(flow, state->open.half);
	flow->end[XNAT_INSIDE].ifindex = hook->iif;
	flow->end[XNAT_OUTSIDE].ifindex = hook->oif;
	trust_keep_route(run, state->open.half, &state->forth, hook->iif,
			 &hook->in, &hook->out);
	trust_keep_route(run, state->open.half + 1, &state->back, hook->oif,
			 &hook->out, &hook->in);
}

/* Returns the half of the packet's direction, or NULL if the kernel is to have it. */
INLINE struct xnat_half *trust_open(const struct run *run,
				    struct trust_state *state)
{
	struct flow_request *request = &state->request;
	const struct xnat_tuple *tuple = &request->key.tuple;

	verifier_merge();
	if (!trust_applies(run, &request->key) ||
	    !trust_route_forth(run, state) || !trust_route_back(run, state))
		return NULL;
	request->to = *tuple;
	request->kind = features.nat && !is_exempt(tuple->saddr, tuple->daddr)
				? XNAT_NAT
				: XNAT_ROUTED;
	request->inward = request->has_dnat = false;
	state->open.new.flow.flags = XNAT_TRUSTED;
	verifier_merge();
	if (!stage_continues(
		    &state->open.outcome,
		    flow_open(&(struct open_ctx){ run, &state->hook, NULL,
						  request, &state->open })))
		return NULL;
	trust_offload(run, state);
	verifier_merge();
	return bpf_map_lookup_elem(&xnat_halves, &state->open.half);
}
