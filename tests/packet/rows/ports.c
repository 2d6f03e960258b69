// SPDX-License-Identifier: GPL-2.0-only
/* Which outside port a flow gets, and who may answer to it (RFC 4787). */
#include "map_edit.h"
#include "row.h"

static struct flow same_port(const struct flow *flow, uint32_t host,
			     uint32_t server)
{
	return flow_between(flow->protocol, host, flow->inside.port, server);
}

ROW(free_port_is_kept, EACH_PROTOCOL)
{
	static const uint16_t ports[] = { 1, 123, 1023, 1024, 65535 };

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		*flow = flow_between(flow->protocol, C1, ports[i], S1);
		flow_establish(flow);
	}
}

ROW(protocols_do_not_share_ports, UDP)
{
	const struct flow tcp = flow_between(IPPROTO_TCP, C2, 40000, S1);
	const struct flow echo = flow_between(IPPROTO_ICMP, C3, 40000, S1);

	flow_establish(flow);
	flow_establish(&tcp);
	flow_establish(&echo);
}

ROW(hosts_on_one_port_each_get_their_own_replies, EACH_PROTOCOL)
{
	struct flow second = same_port(flow, C3, S1);

	flow_establish(flow);
	flow_open_moved(&second);
	flow_answer(&second);
	expect_exchange(&second, OFFLOADED);
	expect_exchange(flow, OFFLOADED);
}

/* REQ-3a and REQ-4. */
ROW(changed_port_keeps_its_parity_and_range, UDP)
{
	for (uint16_t port = 1016; port < 1032; port++) {
		struct flow first = flow_between(IPPROTO_UDP, C2, port, S1);
		struct flow second = same_port(&first, C1, S1);

		router_reset(VARIANT_NAT);
		flow_open(&first);
		flow_open_moved(&second);
		assert_int_equal(second.outside.port % 2, port % 2);
		assert_int_equal(second.outside.port < 1024, port < 1024);
	}
}

/* By chance, this fails about once in 2^45 runs. */
ROW(changed_port_differs_each_time, UDP)
{
	const struct flow rival = same_port(flow, C2, S2);
	uint16_t previous = 0;
	int repeats = 0;

	for (int i = 0; i < 4; i++) {
		router_reset(VARIANT_NAT);
		flow_open(&rival);
		flow_open_moved(flow);
		repeats += flow->outside.port == previous;
		previous = flow->outside.port;
	}
	assert_in_range(repeats, 0, 2);
}

/* REQ-1. */
ROW(mapping_is_endpoint_independent, EACH_PROTOCOL)
{
	struct flow second;

	flow_establish_moved(flow);
	second = *flow;
	second.remote = (struct endpoint){ S2, 853 };
	flow_establish(&second);
	expect_exchange(flow, OFFLOADED);
}

ROW(mapping_lasts_until_its_last_flow_ends, UDP)
{
	struct flow second, third;

	flow_establish_moved(flow);
	second = third = *flow;
	second.remote.port = 853;
	third.remote.port = 54;
	flow_outlive_others(&second, flow_open);
	flow_open(&third);

	time_advance(301 * SECONDS);
	must(table_gc(&router.table));
	assert_int_equal(bindings_count(), 0);
	flow->outside.port = flow->inside.port;
	flow_open(flow);
}

ROW(only_the_address_and_port_asked_may_answer, UDP | TCP)
{
	struct packet other_host = inward(flow), other_port = inward(flow);

	flow_establish(flow);
	other_host.from.addr = S2;
	other_port.from.port++;
	expect_to_stack(other_host, NO_FLOW(NONE));
	expect_to_stack(other_port, NO_FLOW(NONE));
}

ROW(ping_of_the_router_is_not_taken_for_a_reply, ECHO)
{
	const struct endpoint asker = { S1, flow->outside.port };
	struct packet reply =
		packet_between(IPPROTO_ICMP, flow->outside, asker);

	flow_establish(flow);
	expect_to_stack(packet_between(IPPROTO_ICMP, asker, flow->outside),
			NO_FLOW(NONE));
	reply.type = ECHO_REPLY;
	expect_forwarded(reply, AT_EGRESS(OUT_ROUTER));
}

#define SERVICE_PORT 51820

ROW(port_that_the_router_listens_on_is_not_given_out, UDP | TCP)
{
	struct packet to_service;

	service_open(flow->protocol, SERVICE_PORT);
	*flow = flow_between(flow->protocol, C1, SERVICE_PORT, S1);
	to_service = inward(flow);
	flow_open_moved(flow);
	flow_answer(flow);
	expect_to_stack(to_service, NO_FLOW(NONE));
}

ROW(port_that_the_router_sent_from_is_not_given_out, EACH_PROTOCOL)
{
	const struct flow own = same_port(flow, W, S2);

	expect_forwarded(opener(&own), AT_EGRESS(OUT_ROUTER));
	assert_int_equal(flows_used(), 0);
	flow_open_moved(flow);
	expect_to_stack(inward(&own), NO_FLOW(NONE));
}

ROW(router_gives_its_port_back_after_the_timeout, UDP)
{
	const struct flow own = same_port(flow, W, S2);
	struct flow early = same_port(flow, C2, S1);

	expect_forwarded(opener(&own), AT_EGRESS(OUT_ROUTER));
	time_advance(300 * SECONDS);
	flow_open_moved(&early);
	time_advance(1 * SECONDS);
	flow_open(flow);
}

ROW(routers_reset_reserves_no_port, TCP)
{
	const struct flow own = same_port(flow, W, S2);

	expect_forwarded(flagged(outward(&own), RST | ACK),
			 AT_EGRESS(OUT_ROUTER));
	flow_open(flow);
}

ROW(router_moves_only_off_the_very_tuple_of_a_host, EACH_PROTOCOL)
{
	const struct flow elsewhere = same_port(flow, W, S2);
	struct flow own = same_port(flow, W, S1);
	struct packet reply;

	flow_establish(flow);
	/* Not even a full table refuses the router. */
	set_max_flows(1);
	expect_forwarded(opener(&elsewhere), AT_EGRESS(OUT_ROUTER));
	flow_open_moved(&own);
	expect_out(&own, outward(&own), AT_EGRESS(OUT_ROUTER));

	reply = inward(&own);
	reply.to = own.inside;
	expect(inward(&own), OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, NONE),
	       PASSED, reply);
	expect_exchange(flow, OFFLOADED);
}

static void use_up_bindings(void *value)
{
	struct xnat_table *table = value;

	table->bindings_high_water = table->slots;
}

ROW(flow_with_no_port_is_refused_and_leaves_nothing, UDP)
{
	entries_edit(MAP_TABLE, use_up_bindings);
	expect_refused(opener(flow), NO_FLOW(DROP_NO_PORT));
	assert_int_equal(flows_used(), 0);
	assert_int_equal(halves_count(), 0);
	assert_int_equal(entries_count(MAP_HOSTS), 0);
}
