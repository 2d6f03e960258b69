// SPDX-License-Identifier: GPL-2.0-only
/* A full table, and how its room comes back. */
#include <arpa/inet.h>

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

static void establish_many(uint8_t protocol, int first, int count)
{
	for (int n = first; n < first + count; n++) {
		const struct flow flow = nth(protocol, n);

		flow_establish(&flow);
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
	establish_many(flow->protocol, 0, ROOM - 1);
}

static void expect_empty_table(void)
{
	assert_int_equal(flows_used(), 0);
	assert_int_equal(halves_count(), 0);
	assert_int_equal(bindings_count(), 0);
}

ROW(full_table_refuses_new_flows_and_keeps_the_old, EACH_PROTOCOL)
{
	establish_and_fill(flow);
	expect_no_room(flow->protocol);
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), ROOM);
	assert_int_equal(halves_count(), 2 * ROOM);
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
	expect_out(flow, flagged(outward(flow), FIN | ACK), OFFLOADED);
	expect_no_room(flow->protocol);
	expect_in(flow, flagged(inward(flow), FIN | ACK), OFFLOADED);
	flow_open(&waiting);
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

ROW(connection_that_closed_first_gives_way_first, TCP)
{
	const struct flow earlier = nth(flow->protocol, 3);

	establish_and_fill(flow);
	expect_out(&earlier, flagged(outward(&earlier), RST), OFFLOADED_BY_TC);
	expect_out(flow, flagged(outward(flow), RST), OFFLOADED_BY_TC);
	open_many(flow->protocol, 100, 1);
	expect_to_stack(inward(&earlier), NO_FLOW(NONE));
	expect_in(flow, flagged(inward(flow), RST), OFFLOADED_BY_TC);
}

ROW(unanswered_flow_gives_way_after_three_seconds, EACH_PROTOCOL)
{
	set_max_flows(ROOM);
	open_many(flow->protocol, 0, ROOM);
	time_advance(2500);
	expect_no_room(flow->protocol);
	time_advance(700);
	establish_many(flow->protocol, 100, ROOM);
}

ROW(late_answer_arrives_while_there_is_room, EACH_PROTOCOL)
{
	flow_open(flow);
	time_advance(30 * SECONDS);
	must(table_gc(&router.table));
	flow_answer(flow);
	expect_in(flow, inward(flow), OFFLOADED);
}

static struct flow dns_query(int n)
{
	struct flow query = nth(IPPROTO_UDP, n);

	query.remote.port = 53;
	return query;
}

ROW(dns_exchange_gives_way_once_each_query_has_its_answer, UDP)
{
	const struct flow query = dns_query(50);

	set_max_flows(1);
	flow_open(&query);
	expect_out(&query, outward(&query), VIA_KERNEL);
	flow_answer(&query);
	expect_no_room(flow->protocol);
	flow_answer(&query);
	flow_open(flow);
	expect_to_stack(inward(&query), NO_FLOW(NONE));
}

ROW(long_exchange_on_port_53_is_an_ordinary_flow, UDP)
{
	const struct flow tunnel = dns_query(50);
	const struct packet packets[] = { outward(&tunnel), inward(&tunnel) };
	struct trace trace;

	set_max_flows(1);
	for (int i = 0; i < 2 * (XNAT_DNS_MAX_QUERIES + 1); i++)
		inject(&trace, &packets[i % 2]);
	expect_exchange(&tunnel, OFFLOADED);
	expect_no_room(flow->protocol);
}

static uint32_t bucket_of_outward(const struct flow *flow)
{
	const struct xnat_key key = {
		.tuple = { htonl(flow->inside.addr), htonl(flow->remote.addr),
			   htons(flow->inside.port), htons(flow->remote.port) }
	};
	const uint32_t buckets = maps_profile(&router.maps).buckets;

	return tuple_hash(router.empty_table.seed, key.tuple.saddr,
			  key.tuple.daddr, key_ports(&key)) >>
	       bucket_shift(buckets ?: XNAT_SMALL_HOT);
}

/* The next flow of that host whose packets fall in the same bucket. */
static struct flow colliding(struct flow flow)
{
	const uint32_t bucket = bucket_of_outward(&flow);

	do {
		flow.remote.port += !++flow.inside.port;
		flow.outside.port = flow.inside.port;
	} while (flow.inside.port < 1024 || bucket_of_outward(&flow) != bucket);
	return flow;
}

/* Their answers fall elsewhere, but for a chance that the margin of two allows for. */
ROW(flows_of_one_bucket_are_all_found_and_bounded, UDP | TCP | FULL)
{
	struct flow chain[XNAT_MAX_CHAIN + 1] = { *flow };
	const int fits = XNAT_MAX_CHAIN - 3;
	int refused = 0;

	for (int i = 0; i < fits; i++) {
		flow_establish(&chain[i]);
		chain[i + 1] = colliding(chain[i]);
	}
	for (int i = fits; i < XNAT_MAX_CHAIN; i++) {
		const struct packet packet = opener(&chain[i]);
		struct trace trace;

		inject(&trace, &packet);
		refused += trace.counted.outcome[XNAT_DROP_TABLE_FULL].packets;
		chain[i + 1] = colliding(chain[i]);
	}
	assert_in_range(refused, 1, 3);
	for (int i = 0; i < fits; i++)
		expect_exchange(&chain[i], OFFLOADED);
}

ROW(destinations_of_one_bucket_part_under_another_seed, UDP)
{
	const uint32_t seeds[] = { 0x6b43a9b5, 0xd35a2d97 };
	uint32_t seen = 0;

	for (uint32_t daddr = 0, found = 0; found < 32; daddr++) {
		if (tuple_hash(seeds[0], C1, daddr, flow->inside.port) >>
		    XNAT_SMALL_HOT_SHIFT)
			continue;
		seen |= 1U << (tuple_hash(seeds[1], C1, daddr,
					  flow->inside.port) >>
			       27);
		found++;
	}
	assert_in_range(__builtin_popcount(seen), 8, 32);
}

/* It lies beyond the slots that a scan would reach. */
ROW(closed_connection_is_still_found_after_a_refusal, TCP)
{
	const struct flow tunnel = flow_between(IPPROTO_GRE, C1, 0, S1);
	const struct flow rival = flow_between(IPPROTO_GRE, C2, 0, S1);

	set_max_flows(MAX_FLOWS / 2);
	flow_establish(&tunnel);
	establish_many(IPPROTO_UDP, 0, MAX_FLOWS / 2 - 2);
	flow_establish(flow);
	expect_out(flow, flagged(outward(flow), RST), OFFLOADED_BY_TC);
	expect_refused(opener(&rival), NO_FLOW(DROP_NO_PORT));
	open_many(flow->protocol, 100, 1);
}

ROW(connection_that_the_server_resets_after_a_fin_gives_way, TCP)
{
	establish_and_fill(flow);
	expect_out(flow, flagged(outward(flow), FIN | ACK), OFFLOADED);
	expect_in(flow, flagged(inward(flow), RST), OFFLOADED_BY_TC);
	open_many(flow->protocol, 100, 1);
}

static void use_up_slots(void *value)
{
	struct xnat_table *table = value;

	table->high_water = table->slots;
}

ROW(flow_that_waits_only_for_the_grace_period_gets_no_error, TCP)
{
	flow_open(flow);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	entries_edit(MAP_TABLE, use_up_slots);
	router.config.grace_period = 10 * router.config.second;
	router_publish();
	expect_dropped(opener(flow), OPENING(flow, DROP_TABLE_FULL));
	time_advance(11 * SECONDS);
	flow_open(flow);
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

ROW(late_answer_does_not_take_a_host_past_its_limit, UDP | WITH(STRICT))
{
	const struct packet answer = inward(flow);
	struct trace trace;

	flow_open(flow);
	time_advance(4 * SECONDS);
	must(table_gc(&router.table));
	establish_many(flow->protocol, 0, HOST_ROOM);
	inject(&trace, &answer);
	expect_refused(outward(flow), NO_FLOW(DROP_HOST_LIMIT));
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

ROW(host_that_is_called_cannot_fill_the_table, UDP | WITH(RULES))
{
	const uint32_t share = MAX_FLOWS * 3 / 4,
		       callers = share - MAX_FLOWS / 8;
	struct flow inbound = {
		flow->protocol, { C2, 80 }, { W, 8080 }, { S2, 1000 }, false
	};
	struct flow own = flow_between(flow->protocol, C2, 30000, S1);

	for (uint32_t i = 0; i < callers; i++, inbound.remote.port++)
		flow_accept(&inbound);
	expect_dropped(inbound_opener(&inbound),
		       OPENING_INBOUND(flow, UP_ADMITTED, DROP_HOST_LIMIT));
	for (uint32_t i = callers; i < share; i++, own.remote.port++)
		flow_establish(&own);
	expect_refused(opener(&own), OPENING(flow, DROP_HOST_LIMIT));
	establish_many(flow->protocol, 0, MAX_FLOWS - (int)share);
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
