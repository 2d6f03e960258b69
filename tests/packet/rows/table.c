// SPDX-License-Identifier: GPL-2.0-only
/* A full table, and how its room comes back. */
#include "entries.h"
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

	expect_dropped(opener(&flow), OPENING(&flow, DROP_TABLE_FULL));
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
	expect_exchange(flow, CARRIED);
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
	establish_and_fill(flow);
	expect_out(flow, flagged(outward(flow), FIN | ACK), CARRIED_BY_TC);
	expect_in(flow, flagged(inward(flow), FIN | ACK), CARRIED_BY_TC);
	/* The last ACK is still to come. */
	expect_no_room(flow->protocol);
	time_advance(1200);
	open_many(flow->protocol, 100, 1);
	expect_kept(inward(flow), NO_FLOW(NONE));
}

ROW(forged_reset_does_not_evict_a_connection, TCP)
{
	establish_and_fill(flow);
	expect_in(flow, flagged(inward(flow), RST), CARRIED_BY_TC);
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

ROW(sweep_reclaims_all_of_an_expired_flow, EACH_PROTOCOL)
{
	flow_establish_moved(flow);
	must(table_sweep(&router.table));
	expect_exchange(flow, CARRIED);
	time_advance(7441 * SECONDS);
	must(table_sweep(&router.table));
	expect_empty_table();
}

ROW(flush_stops_a_leased_flow_at_once, TCP)
{
	flow_establish(flow);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	expect_empty_table();
	expect_dropped(outward(flow), NO_FLOW(DROP_NO_FLOW));
	expect_kept(inward(flow), NO_FLOW(NONE));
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
