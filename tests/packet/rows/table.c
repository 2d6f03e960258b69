// SPDX-License-Identifier: GPL-2.0-only
/* A full table, and how its room comes back. */
#include "map_edit.h"
#include "row.h"

#define ROOM 8

static struct flow nth(uint8_t protocol, int n)
{
	return flow_between(protocol, C1, (uint16_t)(20000 + n), S1);
}

static void open_many(uint8_t protocol, int first, int count)
{
	for (int n = first; n < first + count; n++) {
		const struct flow flow = nth(protocol, n);

		flow_open(&flow);
	}
}

static void expect_no_room(uint8_t protocol)
{
	const struct flow flow = nth(protocol, 999);

	expect_refused(opener(&flow), OPENING(&flow, DROP_TABLE_FULL));
}

static void establish_and_fill(const struct flow *flow)
{
	set_max_flows(ROOM);
	flow_establish(flow);
	open_many(flow->protocol, 0, ROOM - 1);
}

static void expect_empty_table(void)
{
	assert_int_equal(flows_used(), 0);
	assert_int_equal(entries_count(MAP_HALVES), 0);
	assert_int_equal(entries_count(MAP_BINDINGS), 0);
}

ROW(full_table_refuses_new_flows_and_keeps_the_old, EACH_PROTOCOL)
{
	establish_and_fill(flow);
	expect_no_room(flow->protocol);
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), ROOM);
	assert_int_equal(entries_count(MAP_HALVES), 2 * ROOM);
}

ROW(new_flows_reclaim_expired_ones_with_no_monitor, UDP)
{
	establish_and_fill(flow);
	time_advance(300 * SECONDS);
	expect_out(flow, outward(flow), PROBING);
	expect_no_room(flow->protocol);
	time_advance(1 * SECONDS);
	open_many(flow->protocol, 100, ROOM - 1);
	expect_no_room(flow->protocol);
	expect_in(flow, inward(flow), PROBING);
}

ROW(closed_connection_gives_way_when_room_is_short, TCP)
{
	const struct flow waiting = nth(flow->protocol, 100);

	establish_and_fill(flow);
	expect_out(flow, flagged(outward(flow), FIN | ACK), OFFLOADED_BY_TC);
	expect_in(flow, flagged(inward(flow), FIN | ACK), OFFLOADED_BY_TC);
	/* The last ACK is still to come. With no error, the SYN will come again. */
	expect_dropped(opener(&waiting), OPENING(flow, DROP_TABLE_FULL));
	time_advance(1200);
	flow_open(&waiting);
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

ROW(forged_reset_does_not_evict_a_connection, TCP)
{
	establish_and_fill(flow);
	expect_in(flow, flagged(inward(flow), RST), OFFLOADED_BY_TC);
	time_advance(10 * SECONDS);
	expect_no_room(flow->protocol);
	expect_out(flow, outward(flow), PROBING);
}

ROW(routed_flow_with_no_room_is_left_to_the_kernel, UDP)
{
	const struct flow routed = flow_between(IPPROTO_UDP, C1, 40000, C3);

	establish_and_fill(flow);
	expect_exchange(&routed, NO_FLOW(BY_KERNEL_FULL));
}

ROW(gc_reclaims_all_of_an_expired_flow, EACH_PROTOCOL)
{
	flow_establish_moved(flow);
	must(table_gc(&router.table));
	expect_exchange(flow, OFFLOADED);
	time_advance(7441 * SECONDS);
	must(table_gc(&router.table));
	expect_empty_table();
}

ROW(flush_stops_an_offloaded_flow_at_once, TCP)
{
	flow_establish(flow);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	expect_empty_table();
	expect_dropped(outward(flow), NO_FLOW(DROP_NO_FLOW));
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

ROW(flow_whose_second_half_finds_no_room_is_undone, UDP)
{
	uint32_t halves;

	entries_fill(MAP_HALVES, 1);
	halves = entries_count(MAP_HALVES);
	expect_dropped(opener(flow), NO_FLOW(DROP_INTERNAL));
	assert_int_equal(entries_count(MAP_HALVES), halves);
	entries_clear(MAP_HALVES);
	expect_empty_table();
}

/* As VARIANT_STRICT sets it. */
#define HOST_ROOM 4

ROW(host_at_its_limit_is_refused_and_no_other, EACH_PROTOCOL | WITH(STRICT))
{
	const struct flow excess = nth(flow->protocol, 999);
	const struct flow neighbour =
		flow_between(flow->protocol, C2, 40001, S1);

	flow_establish(flow);
	open_many(flow->protocol, 0, HOST_ROOM - 1);
	expect_refused(opener(&excess), OPENING(flow, DROP_HOST_LIMIT));
	flow_establish(&neighbour);
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), HOST_ROOM + 1);
}

ROW(host_gets_its_room_back_as_flows_expire, UDP | WITH(STRICT))
{
	open_many(flow->protocol, 0, HOST_ROOM);
	time_advance(301 * SECONDS);
	open_many(flow->protocol, 100, HOST_ROOM);
	expect_refused(opener(flow), OPENING(flow, DROP_HOST_LIMIT));
}

ROW(one_host_gets_three_quarters_of_the_table, UDP | WITH(FULL_CONE))
{
	open_many(flow->protocol, 0, MAX_FLOWS * 3 / 4);
	expect_refused(opener(flow), OPENING(flow, DROP_HOST_LIMIT));
}

ROW(flows_from_the_wan_do_not_use_up_their_hosts_room, UDP | WITH(STRICT))
{
	struct flow inbound = {
		flow->protocol, { C2, 80 }, { W, 8080 }, { S2, 1 }, false
	};
	const struct flow own = flow_between(flow->protocol, C2, 40000, S1);

	for (; inbound.remote.port <= 2 * HOST_ROOM; inbound.remote.port++)
		flow_accept(&inbound);
	flow_establish(&own);
}

/* Calls a forward until the WAN may open no more; returns the next caller. */
static struct flow fill_from_the_wan(uint8_t protocol)
{
	struct flow inbound = {
		protocol, { C2, 80 }, { W, 8080 }, { S2, 1 }, false
	};

	set_max_flows(ROOM);
	for (; inbound.remote.port < ROOM; inbound.remote.port++)
		expect_in(&inbound, inbound_opener(&inbound),
			  ADMITTED(&inbound));
	expect_dropped(inbound_opener(&inbound),
		       OPENING_INBOUND(&inbound, UP_ADMITTED, DROP_TABLE_FULL));
	return inbound;
}

ROW(flows_from_the_wan_leave_an_eighth_of_the_table, UDP | TCP | WITH(STRICT))
{
	fill_from_the_wan(flow->protocol);
	flow_establish(flow);
}

ROW(unanswered_flow_from_the_wan_gives_way, UDP | TCP | WITH(STRICT))
{
	const struct flow inbound = fill_from_the_wan(flow->protocol);

	time_advance(2500);
	expect_dropped(inbound_opener(&inbound),
		       OPENING_INBOUND(flow, UP_ADMITTED, DROP_TABLE_FULL));
	time_advance(700);
	flow_accept(&inbound);
}

/* The datapath's second is stretched, so that the scheduler cannot matter. */
#define STRETCH 100

/* RFC 5508 REQ-10f. */
ROW(each_host_is_sent_a_refusal_ten_times_a_second, UDP)
{
	const struct flow ours = nth(flow->protocol, 999);
	const struct flow theirs = flow_between(flow->protocol, C3, 50000, S1);

	establish_and_fill(flow);
	router.config.second *= STRETCH;
	router_publish();
	expect_refused(opener(&ours), NO_FLOW(DROP_TABLE_FULL));
	time_advance(STRETCH * 90);
	expect_dropped(opener(&ours), NO_FLOW(DROP_TABLE_FULL));
	expect_refused(opener(&theirs), NO_FLOW(DROP_TABLE_FULL));
	time_advance(STRETCH * 10);
	expect_refused(opener(&ours), NO_FLOW(DROP_TABLE_FULL));
}

/* REQ-10d. */
ROW(refusal_has_the_diffserv_class_of_its_cause, UDP)
{
	struct packet packet = opener(flow);

	set_max_flows(0);
	packet.tos = 0xb9;
	expect_refused(packet, NO_FLOW(DROP_TABLE_FULL));
}

/* REQ-10e. */
ROW(later_fragment_is_refused_in_silence, UDP)
{
	set_max_flows(0);
	expect_refused(fragment_of(opener(flow), 16, 0),
		       UNUSUAL_NO_FLOW(DROP_TABLE_FULL));
	time_advance(1 * SECONDS);
	expect_dropped(fragment_of(opener(flow), 16, 1),
		       UNUSUAL_NO_FLOW(DROP_TABLE_FULL));
}
