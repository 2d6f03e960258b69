/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Opening a flow, at egress. The request's `key` becomes its inside key, and its
 * `to` what packets with that key are rewritten to.
 */
#pragma once

#include "nat/port.h"
#include "nat/request.h"
#include "table/gc.h"

/* Kept in a map: see verifier_merge(). */
struct open_state {
	struct gc_scan gc; /* the caller sets the cursor, or NO_SLOT */
	struct xnat_target rule; /* the source that a rule gives the flow */
	struct port_choice port;
	__u32 slot;
	__u32 outcome;
};

struct open_ctx {
	const struct run *run;
	const struct hook_state *hook;
	const struct packet *packet;
	struct flow_request *request;
	struct open_state *state;
	struct xnat_table *table;
};

INLINE bool open_is_inbound(const struct open_ctx *ctx)
{
	const struct flow_request *request = ctx->request;

	return request->kind == XNAT_ROUTED
		       ? is_from_wan(ctx->hook)
		       : request->kind == XNAT_NAT && request->has_dnat;
}

/*
 * The last eighth of the table is kept for outbound flows. IPv6 gets only the
 * first half: a host has any number of addresses, and the kernel can forward.
 */
INLINE bool open_hits_reserve(const struct open_ctx *ctx)
{
	if (key_is_ipv6(&ctx->request->key))
		return ctx->table->used >= ctx->table->max_flows / 2;
	return open_is_inbound(ctx) && table_is_nearly_full(ctx->table);
}

/* Reclaims one expired flow, if the scan finds one. */
INLINE void open_collect_garbage(const struct open_ctx *ctx)
{
	struct xnat_table *table = ctx->table;
	struct gc_scan *gc = &ctx->state->gc;
	const struct xnat_host *host = host_find(ctx->request->key.tuple.saddr);
	const __u32 flows = host ? host->ref.refcount : 0;
	const bool reserved = open_hits_reserve(ctx);

	gc->pressure = table_is_nearly_full(table) || reserved ||
		       flows >= features.host_flows - features.host_flows / 8;
	gc->urgent = table->used >= table->max_flows ||
		     flows >= features.host_flows || reserved;
	verifier_merge();
	if (gc->cursor == NO_SLOT)
		gc_find_expired(ctx->run, table, gc);
	verifier_merge();
	gc_reclaim(ctx->run, table, gc);
	verifier_merge();
}

/* Returns NULL if the table has no room for this flow. */
INLINE struct xnat_flow *open_alloc(const struct open_ctx *ctx)
{
	if (open_hits_reserve(ctx))
		return NULL;
	ctx->state->slot = slot_alloc(ctx->table, ctx->request->kind);
	return bpf_map_lookup_elem(&xnat_flows, &ctx->state->slot);
}

INLINE void open_init_flow(const struct open_ctx *ctx, struct xnat_flow *flow)
{
	const struct flow_request *request = ctx->request;
	const struct hook_state *hook = ctx->hook;

	*flow = (struct xnat_flow){
		.key = { request->key, key_reversed(&request->key) },
		.end = { { .role = XNAT_LAN }, { .role = XNAT_WAN } },
		.seen = ctx->run->now,
		.state = XNAT_BUSY,
		.kind = request->kind,
		.timer = request->key.echo
				 ? XNAT_TIMER_ICMP
				 : protocol_timer(request->key.protocol),
	};
	if (request->kind == XNAT_ROUTED || request->kind == XNAT_HAIRPIN) {
		flow->end[XNAT_INSIDE].role = hook->in.role;
		flow->end[XNAT_OUTSIDE].role = hook->out.role;
	}
	if (hook->iif && !hook->in.role)
		flow->flags = XNAT_FOREIGN;
	if (request->has_dnat)
		flow->origin = request->dnat.outside.origin;
	verifier_merge();
	if (!open_is_inbound(ctx))
		return;

	flow->flags |= XNAT_INBOUND;
	if (flow->timer == XNAT_TIMER_UDP)
		flow->timer = XNAT_TIMER_INBOUND_UDP;
	if (request->kind == XNAT_ROUTED) {
		flow->origin = XNAT_ROUTED_IN;
	} else {
		flow->originator = XNAT_OUTSIDE;
		flow->end[XNAT_OUTSIDE].has_sent = 1;
	}
}

INLINE enum xnat_outcome open_charge_host(const struct open_ctx *ctx,
					  struct xnat_flow *flow)
{
	if (ctx->request->kind == XNAT_LOCAL || open_is_inbound(ctx) ||
	    key_is_ipv6(&ctx->request->key) ||
	    host_get(ctx->table, flow, 0, features.host_flows))
		return XNAT_CONTINUE;
	return XNAT_DROP_HOST_LIMIT;
}

/* A host stays on one address of a pool, even as that changes (RFC 4787 REQ-2). */
INLINE __be32 pool_address(__be32 addr)
{
	struct xnat_host *host = host_find(addr);
	__be32 chosen;

	if (host && is_in_pool(host->outside_addr))
		return host->outside_addr;
	chosen = bpf_htonl(
		ranges_nth(policy.lists.addresses, XNAT_MAX_ADDRESS_RANGES,
			   bpf_ntohl(addr) % features.address_count));
	if (host)
		host->outside_addr = chosen;
	return chosen;
}

/* The address that the flow leaves from, unless a rule gives it another. */
INLINE __be32 open_address(const struct open_ctx *ctx)
{
	const struct flow_request *request = ctx->request;

	/* The router keeps the address that it chose. */
	if (request->kind == XNAT_LOCAL)
		return request->key.tuple.saddr;
	if (features.address_count)
		return pool_address(request->key.tuple.saddr);
	return request->kind == XNAT_HAIRPIN ? request->dnat.wan_addr
					     : ctx->hook->out.addr;
}

/* Whether a rule fixes the source, which is then in the port choice's `sent`. */
INLINE bool open_apply_rule(const struct open_ctx *ctx, struct xnat_flow *flow)
{
	const struct flow_request *request = ctx->request;
	struct xnat_tuple *sent = &ctx->state->port.sent.tuple;
	struct xnat_target *rule = &ctx->state->rule;

	rule->origin = XNAT_OUTBOUND;
	if (features.lengths.rules && request->kind != XNAT_LOCAL)
		rule_find_outbound(&policy, features.lengths.rules,
				   &request->key, rule_clock(), rule);
	verifier_merge();
	if (rule->origin == XNAT_OUTBOUND)
		return false;
	if (rule->addr)
		sent->saddr = rule->addr;
	sent->sport = rule->port;
	if (request->kind == XNAT_NAT)
		flow->origin = rule->origin;
	return true;
}

INLINE enum xnat_outcome open_choose_source(const struct open_ctx *ctx,
					    struct xnat_flow *flow)
{
	struct flow_request *request = ctx->request;
	struct open_state *state = ctx->state;
	struct xnat_key *sent = &state->port.sent;

	if (!features.nat || request->kind == XNAT_ROUTED ||
	    flow->flags & XNAT_INBOUND)
		return XNAT_CONTINUE;
	*sent = request->key;
	sent->tuple.saddr = open_address(ctx);
	verifier_merge();
	/* Without ports, only one host at a time can talk to a remote address. */
	if (open_apply_rule(ctx, flow) || !has_ports(sent->protocol))
		stage_continues(&state->outcome,
				local_tuple_is_used(ctx->run, sent)
					? XNAT_DROP_NO_PORT
					: XNAT_CONTINUE);
	else if (stage_continues(&state->outcome,
				 port_choose(ctx->run, ctx->table,
					     &request->key, &state->port)))
		flow->flags |= XNAT_HOLDS_PORT;
	request->to.saddr = sent->tuple.saddr;
	request->to.sport = sent->tuple.sport;
	/* Set even on failure: slot_free finds the port to release by it. */
	flow->key[XNAT_OUTSIDE].tuple = tuple_reversed(&request->to);
	return request->to.saddr == NO_WAN_ADDR ? XNAT_DROP_NO_ADDRESS
						: state->outcome;
}

INLINE enum xnat_outcome open_set_reply(const struct open_ctx *ctx,
					struct xnat_flow *flow)
{
	const struct flow_request *request = ctx->request;
	const struct hook_state *hook = ctx->hook;

	flow->key[XNAT_OUTSIDE].tuple = tuple_reversed(&request->to);
	if (!features.nat)
		return XNAT_CONTINUE;
	if (features.address_count ||
	    request->to.saddr !=
		    (request->inward ? hook->in.addr : hook->out.addr))
		flow->flags |= XNAT_FIXED_ADDR;
	verifier_merge();
	/* A host that was reached through its binding keeps that while the flow lasts. */
	if (flow->origin == XNAT_FILTERING &&
	    !(flow->kind == XNAT_HAIRPIN
		      ? flow_get_port(ctx->table, flow, XNAT_OUTSIDE)
		      : flow_get_port(ctx->table, flow, XNAT_INSIDE)))
		return XNAT_DROP_NO_PORT;
	verifier_merge();
	if (features.filtering == XNAT_FILTER_ADDRESS)
		permit_get(ctx->table, flow);
	return XNAT_CONTINUE;
}

/*
 * Returns whether the slot is now live. If another CPU has just opened the same
 * flow on the same port, it is not, but the outcome stays XNAT_CONTINUE.
 */
INLINE bool open_insert(const struct open_ctx *ctx, struct xnat_flow *flow)
{
	const struct flow_request *request = ctx->request;
	struct open_state *state = ctx->state;
	const long error =
		flow_insert(flow, state->slot, &ctx->packet->addresses);

	if (!error) {
		/* Ingress translated this packet, but had no flow to count it to. */
		if (request->inward || request->kind == XNAT_HAIRPIN)
			half_count(flow_key(flow, request->inward),
				   ctx->packet->segments, ctx->packet->bytes);
		verifier_merge();
		event_flow_opened(flow, state->slot);
	} else if (error != -EEXIST) {
		state->outcome = error == -EBUSY ? XNAT_DROP_NO_PORT
						 : XNAT_DROP_INTERNAL;
	}
	return !error;
}

INLINE enum xnat_outcome flow_open(const struct open_ctx *ctx)
{
	__u32 *outcome = &ctx->state->outcome;
	struct xnat_flow *flow;

	open_collect_garbage(ctx);
	flow = open_alloc(ctx);
	if (!flow)
		return XNAT_DROP_TABLE_FULL;
	open_init_flow(ctx, flow);
	verifier_merge();
	if (stage_continues(outcome, open_charge_host(ctx, flow)) &&
	    stage_continues(outcome, open_choose_source(ctx, flow)) &&
	    stage_continues(outcome, open_set_reply(ctx, flow)) &&
	    open_insert(ctx, flow))
		return XNAT_CONTINUE;
	verifier_merge();
	slot_free(ctx->table, flow, ctx->state->slot);
	return *outcome;
}
