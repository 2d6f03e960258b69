// SPDX-License-Identifier: GPL-2.0-only
/* Marking flows, arming them as far as conntrack has room, and taking their entries back. */
#include "netfilter/recheck.h"

#include "datapath/scan.h"
#include "kernel/netfilter.h"
#include "netfilter/entry.h"
#include "util/report.h"

/* Sixteenths of conntrack's table. Above CROWDED, silent flows give their entries back. */
#define ROOM_FOR_IDLE 6
#define CROWDED 8
#define ROOM_FOR_DROPPED 14
#define ROOM_FOR_ACTIVE 15
/* However full it is, rechecks may take so many from entries that the kernel can evict. */
#define OWN_SHARE 4

/* How long an armed flow may hold an entry that is needed; less if one side has passed. */
#define PATIENCE_MS 1500
#define ONE_WAY_PATIENCE_MS 400

struct pass {
	struct recheck_options options;
	struct nl_sock *conntrack; /* NULL if the kernel has none */
	uint32_t entries, max_entries;
	enum recheck_work work;
	uint32_t own_entries; /* at most */
	bool has_due_flows;
	bool is_full;
	int error; /* libnl's */
};

static void pass_close(struct pass *pass)
{
	free_socket(&pass->conntrack);
}

static struct pass pass_open(struct recheck_options options)
{
	return (struct pass){ .options = options,
			      .conntrack = conntrack_connect(),
			      .entries = conntrack_count(),
			      .max_entries = conntrack_max() };
}

static bool is_below(const struct pass *pass, uint32_t sixteenths)
{
	return 16 * (uint64_t)pass->entries <
	       (uint64_t)pass->max_entries * sixteenths;
}

static bool has_room_for_active(const struct pass *pass)
{
	return !pass->is_full &&
	       (is_below(pass, ROOM_FOR_ACTIVE) ||
		16 * (uint64_t)pass->own_entries <
			(uint64_t)pass->max_entries * OWN_SHARE);
}

static void note_work(struct pass *pass, enum recheck_work work)
{
	pass->work = MAX(pass->work, work);
}

static bool has_side(const struct xnat_flow *flow, enum xnat_recheck state)
{
	return flow->recheck[XNAT_INSIDE] == state ||
	       flow->recheck[XNAT_OUTSIDE] == state;
}

/* A packet may change the state at any time. */
static void change_sides(struct xnat_flow *flow, enum xnat_recheck from,
			 enum xnat_recheck to)
{
	for (int side = 0; side < XNAT_SIDES; side++)
		__sync_bool_compare_and_swap(&flow->recheck[side], from, to);
}

/* The fast path looks only at the next hop. A packet may have just cached one. */
static void invalidate_armed_sides(struct scan *scan,
				   const struct xnat_flow *flow)
{
	for (int side = 0; side < XNAT_SIDES; side++) {
		struct xnat_half *half =
			flow->recheck[side] >= XNAT_RECHECK_ARMED
				? scan_half(scan, side)
				: NULL;

		if (half)
			half->nexthop.ingress = 0;
	}
}

/* A direction that sends keeps its next hop fresh. */
static bool due_side_is_active(struct scan *scan, const struct xnat_flow *flow)
{
	if (scan_idle_seconds(scan, flow) > 1)
		return false;
	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_half *half =
			flow->recheck[side] == XNAT_RECHECK_DUE
				? scan_half(scan, side)
				: NULL;

		if (half && half->nexthop.ingress &&
		    half->nexthop.expires + 2 * scan->config.second -
				    scan->nexthop_now <
			    XNAT_MAX_NEXTHOP_LIFETIME + 2 * scan->config.second)
			return true;
	}
	return false;
}

/* One that is not offloaded has an entry, and conntrack refuses ICMPv6 in IPv4. */
static bool needs_entry(const struct pass *pass, const struct xnat_flow *flow)
{
	const struct xnat_key *key = &flow->key[XNAT_INSIDE];

	return pass->conntrack && flow_is_offloaded(flow) &&
	       (key->ipv6 || key->protocol != XNAT_ICMP6);
}

/* Netfilter's own translation keeps its entry all along. */
static bool takes_room(const struct pass *pass, const struct xnat_flow *flow)
{
	return needs_entry(pass, flow) && flow->origin != XNAT_NETFILTER;
}

/* Returns whether its packets may go to the kernel. */
static bool provide_entry(struct pass *pass, struct scan *scan,
			  const struct xnat_flow *flow, bool may_add)
{
	const bool by_netfilter = flow->origin == XNAT_NETFILTER;
	struct xnat_addresses6 addresses;
	int error;

	if (!needs_entry(pass, flow))
		return true;
	if (pass->error)
		return false;
	addresses = scan_addresses(scan, flow);
	error = entry_establish(pass->conntrack, flow, &addresses,
				scan_seconds_left(scan, flow) +
					2 * RECHECK_RENEW_SECONDS,
				by_netfilter, may_add && !by_netfilter);
	if (!error && may_add && !by_netfilter) {
		pass->entries++;
		pass->own_entries++;
	}
	if (error == -NLE_NOMEM)
		pass->is_full = true;
	else if (error && error != -NLE_OBJ_NOTFOUND && error != -NLE_EXIST)
		pass->error = error;
	/* Netfilter has dropped its translation, and will judge the packets as new. */
	return !error || (by_netfilter && error == -NLE_OBJ_NOTFOUND);
}

static void arm(struct pass *pass, struct scan *scan, struct xnat_flow *flow)
{
	flow->kernel_seen = short_stamp(scan->now);
	change_sides(flow, XNAT_RECHECK_DUE, XNAT_RECHECK_ARMED);
	invalidate_armed_sides(scan, flow);
	note_work(pass, RECHECK_SETTLING);
}

static void take_entry_back(struct pass *pass, struct scan *scan,
			    const struct xnat_flow *flow)
{
	const struct xnat_addresses6 addresses = scan_addresses(scan, flow);
	const struct conntrack_tuple tuple = entry_tuple(flow, &addresses);
	struct conntrack_entry entry;

	if (!needs_entry(pass, flow))
		return;
	if (flow->origin == XNAT_NETFILTER ||
	    (pass->options.keeps_marks &&
	     !conntrack_get(pass->conntrack, &tuple, &entry) && entry.mark))
		conntrack_set_timeout(pass->conntrack, &tuple,
				      KEEPALIVE_SECONDS);
	else if (!conntrack_delete(pass->conntrack, &tuple) && pass->entries)
		pass->entries--;
}

/*
 * If it ever speaks again, the firewall must take it for new. An entry that is left from
 * its first packets would let a new connection on the same ports pass as established.
 */
static void stop_offloading(struct pass *pass, struct scan *scan,
			    struct xnat_flow *flow)
{
	if (has_side(flow, XNAT_RECHECK_ARMED) ||
	    has_side(flow, XNAT_RECHECK_DONE) ||
	    scan_may_have_entry(scan, flow))
		take_entry_back(pass, scan, flow);
	for (int side = 0; side < XNAT_SIDES; side++) {
		struct xnat_half *half = scan_half(scan, side);

		flow->end[side].ifindex = 0;
		flow->recheck[side] = XNAT_RECHECK_NONE;
		if (half)
			half->nexthop.ingress = 0;
	}
}

static bool has_outstayed(const struct scan *scan, const struct xnat_flow *flow)
{
	const uint32_t ms = has_side(flow, XNAT_RECHECK_DONE)
				    ? ONE_WAY_PATIENCE_MS
				    : PATIENCE_MS;

	return short_stamp_age(flow->kernel_seen, scan->now) >
	       ms * scan->config.second / 1000;
}

/* Both sides go to the kernel, so that either can make a new entry once it is accepted. */
static void release_dropped(struct pass *pass, struct scan *scan,
			    struct xnat_flow *flow)
{
	change_sides(flow, XNAT_RECHECK_NONE, XNAT_RECHECK_DUE);
	change_sides(flow, XNAT_RECHECK_DONE, XNAT_RECHECK_DUE);
	change_sides(flow, XNAT_RECHECK_DUE, XNAT_RECHECK_ARMED);
	invalidate_armed_sides(scan, flow);
	take_entry_back(pass, scan, flow);
}

static void release_silent(struct pass *pass, struct scan *scan,
			   struct xnat_flow *flow)
{
	change_sides(flow, XNAT_RECHECK_ARMED, XNAT_RECHECK_DUE);
	pass->has_due_flows = true;
	if (has_side(flow, XNAT_RECHECK_SENT))
		return;
	change_sides(flow, XNAT_RECHECK_DONE, XNAT_RECHECK_NONE);
	take_entry_back(pass, scan, flow);
}

static void tend_armed(struct pass *pass, struct scan *scan,
		       struct xnat_flow *flow)
{
	const bool is_dropped = has_side(flow, XNAT_RECHECK_SENT);

	if (!flow_is_offloaded(flow))
		return;
	/* This also makes an entry that a killed command did not get to. */
	if (pass->options.renews &&
	    scan_idle_seconds(scan, flow) < 2 * RECHECK_RENEW_SECONDS) {
		if (!provide_entry(pass, scan, flow, false) &&
		    is_below(pass, ROOM_FOR_DROPPED - 1))
			provide_entry(pass, scan, flow, true);
	}
	if (!has_outstayed(scan, flow)) {
		invalidate_armed_sides(scan, flow);
		note_work(pass, RECHECK_SETTLING);
	} else if (takes_room(pass, flow) &&
		   !is_below(pass, is_dropped ? ROOM_FOR_DROPPED : CROWDED)) {
		(is_dropped ? release_dropped : release_silent)(pass, scan,
								flow);
		return;
	}
	pass->own_entries += takes_room(pass, flow);
}

static int tend(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	const enum xnat_recheck furthest =
		MAX(flow->recheck[XNAT_INSIDE], flow->recheck[XNAT_OUTSIDE]);
	struct pass *pass = ctx;

	if (furthest == XNAT_RECHECK_NONE)
		return 0;
	if (furthest == XNAT_RECHECK_DONE) {
		take_entry_back(pass, scan, flow);
		change_sides(flow, XNAT_RECHECK_DONE, XNAT_RECHECK_NONE);
	} else if (flow->state <= XNAT_FINISHED || !scan_is_live(scan, flow)) {
		stop_offloading(pass, scan, flow);
	} else if (has_side(flow, XNAT_RECHECK_DUE)) {
		pass->has_due_flows = true;
	} else {
		tend_armed(pass, scan, flow);
	}
	return 0;
}

static int arm_active(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct pass *pass = ctx;

	if (!has_side(flow, XNAT_RECHECK_DUE))
		return 0;
	if (!has_side(flow, XNAT_RECHECK_SENT) &&
	    !due_side_is_active(scan, flow))
		pass->has_due_flows = true;
	else if ((!takes_room(pass, flow) || has_room_for_active(pass)) &&
		 provide_entry(pass, scan, flow, true))
		arm(pass, scan, flow);
	else
		note_work(pass, RECHECK_WAITING);
	return 0;
}

/* An idle flow that is armed cannot send even one packet past a new ban. */
static int arm_idle(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct pass *pass = ctx;

	if (!has_side(flow, XNAT_RECHECK_DUE) || !scan_is_live(scan, flow))
		return 0;
	if ((!takes_room(pass, flow) || is_below(pass, ROOM_FOR_IDLE)) &&
	    provide_entry(pass, scan, flow, true))
		arm(pass, scan, flow);
	else
		note_work(pass, RECHECK_WATCHING);
	return 0;
}

static int pass_result(const struct pass *pass)
{
	return pass->error
		       ? fail(-EIO,
			      "cannot give conntrack an entry, so offloaded flows do not meet the firewall again: %s (the kernel needs CONFIG_NF_CT_NETLINK)",
			      nl_geterror(pass->error))
		       : (int)pass->work;
}

int recheck_pass(struct table *table, struct recheck_options options)
{
	struct pass pass CLEANUP(pass_close) = pass_open(options);
	int error = table_scan(table, tend, &pass);

	if (!error && pass.has_due_flows) {
		pass.has_due_flows = false;
		error = table_scan(table, arm_active, &pass);
	}
	if (!error && pass.has_due_flows && pass.work != RECHECK_WAITING)
		error = table_scan(table, arm_idle, &pass);
	return error ?: pass_result(&pass);
}

struct marking {
	flow_test *test;
	const void *ctx;
	struct pass *at_once;
	int count;
};

/* Conntrack cannot pick up an SCTP association, and xnat does not know its ports. */
static bool may_be_rechecked(const struct xnat_flow *flow, bool at_once)
{
	return (flow->end[XNAT_INSIDE].ifindex ||
		flow->end[XNAT_OUTSIDE].ifindex) &&
	       (at_once || (!(flow->flags & XNAT_TRUSTED) &&
			    flow->key[XNAT_INSIDE].protocol != IPPROTO_SCTP));
}

static int mark(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct marking *marking = ctx;
	struct xnat_addresses6 addresses;
	bool has_entry;

	if (!may_be_rechecked(flow, marking->at_once) ||
	    !scan_is_live(scan, flow))
		return 0;
	addresses = scan_addresses(scan, flow);
	if (marking->test && !marking->test(flow, &addresses, marking->ctx))
		return 0;
	marking->count++;
	/* One that is amid a recheck has its entry, and must not wait for room. */
	has_entry = has_side(flow, XNAT_RECHECK_DONE) &&
		    flow->state > XNAT_FINISHED;
	change_sides(flow, XNAT_RECHECK_NONE, XNAT_RECHECK_DUE);
	change_sides(flow, XNAT_RECHECK_DONE, XNAT_RECHECK_DUE);
	if (marking->at_once && flow->state > XNAT_FINISHED)
		provide_entry(marking->at_once, scan, flow, true);
	if (marking->at_once || has_entry)
		arm(marking->at_once ?: &(struct pass){}, scan, flow);
	return 0;
}

int recheck_mark(struct table *table, flow_test *test, const void *ctx)
{
	struct marking marking = { test, ctx, NULL, 0 };

	return table_scan(table, mark, &marking) ?: marking.count;
}

int recheck_at_once(struct table *table, flow_test *test, const void *ctx)
{
	struct pass pass CLEANUP(pass_close) =
		pass_open((struct recheck_options){});
	struct marking marking = { test, ctx, &pass, 0 };

	return table_scan(table, mark, &marking) ?: marking.count;
}
