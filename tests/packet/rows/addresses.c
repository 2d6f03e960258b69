// SPDX-License-Identifier: GPL-2.0-only
/* A pool of outside addresses, allotted ports, and what is not translated. */
#include "row.h"

#define ALLOTTED 8

static bool is_allotted(uint16_t port)
{
	return (port >= 2000 && port <= 2003) || port == 3000 ||
	       (port >= 40000 && port <= 40002);
}

/* Which address a host gets is xnat's to choose. */
static void open_in_pool(struct flow *flow)
{
	const struct packet packet = opener(flow);
	struct packet wanted;
	struct trace trace;

	inject(&trace, &packet);
	flow->outside.addr = get32(trace.frame.bytes + ETH_HLEN + 12);
	wanted = sent_out(flow, packet);
	trace_check(&trace, OPENING(flow, BY_KERNEL), SENT, &wanted);
	assert_true(flow->outside.addr == POOL || flow->outside.addr == POOL2);
}

/* RFC 4787 REQ-2. */
ROW(pool_keeps_a_host_on_one_address, EACH_PROTOCOL | WITH(POOL))
{
	static const uint8_t protocols[] = { IPPROTO_UDP, IPPROTO_TCP,
					     IPPROTO_ICMP, IPPROTO_GRE };
	struct flow neighbour = flow_between(flow->protocol, C2, 40000, S1);

	open_in_pool(flow);
	open_in_pool(&neighbour);
	assert_int_not_equal(neighbour.outside.addr, flow->outside.addr);
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		struct flow next = flow_toward(flow, S2, 853);

		next.protocol = protocols[i];
		next.inside.port = next.outside.port = 3000;
		flow_establish(&next);
	}
}

/* RFC 7857 section 4: the pool's other address is not a way out. */
ROW(every_allotted_port_is_used_and_no_other, EACH_PROTOCOL | WITH(POOL))
{
	uint16_t taken[ALLOTTED] = { 40000 };
	struct flow next;

	open_in_pool(flow);
	next = *flow;
	for (int i = 1; i < ALLOTTED; i++) {
		next.inside.port++;
		flow_open_anywhere(&next);
		taken[i] = next.outside.port;
		assert_true(is_allotted(taken[i]));
		for (int earlier = 0; earlier < i; earlier++)
			assert_int_not_equal(taken[i], taken[earlier]);
	}
	flow_answer(&next);
	expect_exchange(&next, OFFLOADED);

	next.inside.port++;
	expect_refused(opener(&next), OPENING(flow, DROP_NO_PORT));
	/* An endpoint that has a port needs no other. */
	next = flow_toward(flow, S2, 853);
	flow_establish(&next);
}

ROW(closed_connections_give_up_their_ports, TCP | WITH(POOL))
{
	open_in_pool(flow);
	for (int i = 0; i < 5 * ALLOTTED; i++) {
		flow_answer(flow);
		expect_out(flow, flagged(outward(flow), FIN | ACK), OFFLOADED);
		expect_in(flow, flagged(inward(flow), FIN | ACK), OFFLOADED);
		flow->inside.port++;
		flow_open_anywhere(flow);
		assert_true(is_allotted(flow->outside.port));
	}
}

/* Until the last port is gone, each closed connection keeps its own. */
ROW(closed_connection_keeps_its_port_while_another_is_free, TCP | WITH(POOL))
{
	struct flow next;

	open_in_pool(flow);
	expect_out(flow, flagged(outward(flow), RST), UNUSUAL_VIA_KERNEL);
	next = *flow;
	for (int i = 1; i <= ALLOTTED; i++) {
		next.inside.port++;
		flow_open_anywhere(&next);
		assert_int_equal(next.outside.port == flow->outside.port,
				 i == ALLOTTED);
	}
	flow_answer(&next);
}

ROW(unanswered_flows_give_up_their_ports, EACH_PROTOCOL | WITH(POOL))
{
	open_in_pool(flow);
	for (int i = 1; i < 2 * ALLOTTED; i++) {
		if (i == ALLOTTED)
			time_advance(3200);
		flow->inside.port++;
		flow_open_anywhere(flow);
	}
	flow_answer(flow);
	flow->inside.port++;
	expect_refused(opener(flow), OPENING(flow, DROP_NO_PORT));
}

ROW(routers_own_packets_keep_out_of_the_pool, EACH_PROTOCOL | WITH(POOL))
{
	const struct flow own = flow_between(flow->protocol, W, 50000, S1);

	expect_forwarded(opener(&own), AT_EGRESS(OUT_ROUTER));
	expect_to_stack(inward(&own), NO_FLOW(NONE));
}

static void expect_routed_both_ways(uint8_t protocol, uint32_t host,
				    uint32_t server)
{
	const struct flow out = { protocol,
				  { host, 40000 },
				  { host, 40000 },
				  { server, 443 },
				  false };
	const struct flow in =
		flow_between(protocol, out.remote.addr, 5000, out.inside.addr);

	flow_establish(&out);
	flow_establish(&in);
}

ROW(source_outside_nat_from_is_routed, EACH_PROTOCOL | WITH(EXCEPTIONS))
{
	expect_routed_both_ways(flow->protocol, C3, S1);
	flow_establish(flow);
}

ROW(destination_in_no_nat_to_is_routed, EACH_PROTOCOL | WITH(EXCEPTIONS))
{
	expect_routed_both_ways(flow->protocol, C1, S2);
	flow_establish(flow);
}

ROW(exemptions_open_no_other_way_in, EACH_PROTOCOL | WITH(EXCEPTIONS))
{
	struct packet packet = inward(flow);

	flow_establish(flow);
	packet.to = flow->inside;
	expect_dropped(packet, OUTCOMES(PASS_NO_FLOW, DROP_WAN_TO_LAN, NONE));
}
