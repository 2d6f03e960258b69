// SPDX-License-Identifier: GPL-2.0-only
/* Protocols without ports, and ICMP other than echo and errors. */
#include "row.h"

ROW(portless_protocol_is_translated_and_offloaded, PORTLESS)
{
	flow_establish(flow);
	expect_exchange(flow, OFFLOADED);
}

ROW(portless_protocol_serves_one_host_for_each_server, PORTLESS)
{
	const struct flow rival = flow_between(flow->protocol, C2, 0, S1);
	const struct flow elsewhere = flow_toward(&rival, S2, 0);

	flow_establish(flow);
	expect_refused(opener(&rival), NO_FLOW(DROP_NO_PORT));
	flow_establish(&elsewhere);
	expect_exchange(flow, OFFLOADED);
}

ROW(portless_protocol_passes_to_the_next_host_once_it_expires, GRE)
{
	const struct flow rival = flow_between(flow->protocol, C2, 0, S1);

	flow_establish(flow);
	time_advance(301 * SECONDS);
	flow_establish(&rival);
}

ROW(routers_tunnel_runs_beside_a_hosts, PORTLESS)
{
	const struct flow own = flow_between(flow->protocol, W, 0, S2);
	const struct flow rival = flow_toward(flow, S2, 0);

	flow_establish(flow);
	expect_forwarded(outward(&own), AT_EGRESS(OUT_ROUTER));
	expect_refused(opener(&rival), NO_FLOW(DROP_NO_PORT));
	expect_to_stack(inward(&own), NO_FLOW(NONE));
	expect_exchange(flow, OFFLOADED);
}

ROW(routers_tunnel_takes_its_server_from_a_host, PORTLESS)
{
	const struct flow own = flow_between(flow->protocol, W, 0, S1);

	flow_establish(flow);
	expect_forwarded(outward(&own), AT_EGRESS(OUT_ROUTER));
	expect_to_stack(inward(&own), NO_FLOW(NONE));
}

ROW(error_about_a_portless_flow_is_translated, PORTLESS)
{
	const struct packet out = sent_out(flow, outward(flow));
	const struct packet in = sent_in(flow, inward(flow));

	flow_establish(flow);
	expect_in(flow, error_about(&out, GATEWAY), ERROR_OFFLOADED);
	expect_out(flow, error_about(&in, C1), ERROR_OFFLOADED);
}

/* Their checksums cover the addresses. */
ROW(dccp_and_udp_lite_do_not_leave, UDP)
{
	flow->protocol = IPPROTO_DCCP;
	expect_dropped(outward(flow), NO_FLOW(DROP_PROTOCOL));
	flow->protocol = IPPROTO_UDPLITE;
	expect_dropped(outward(flow), NO_FLOW(DROP_PROTOCOL));
}

/* RFC 5508 REQ-1 and REQ-10b. */
ROW(timestamp_and_mask_queries_are_translated, ECHO)
{
	static const uint8_t types[] = { TIMESTAMP, ADDRESS_MASK };

	flow_establish_moved(flow);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct packet query = outward(flow), answer = inward(flow);

		query.type = types[i];
		answer.type = types[i] + 1;
		expect_out(flow, query, OFFLOADED_BY_TC);
		expect_in(flow, answer, OFFLOADED_BY_TC);
	}
}

/* REQ-10c. */
ROW(information_query_does_not_cross, ECHO)
{
	struct packet query = outward(flow), answer = inward(flow);

	flow_establish(flow);
	query.type = INFORMATION;
	answer.type = INFORMATION_REPLY;
	expect_dropped(query, UNUSUAL_NO_FLOW(DROP_PROTOCOL));
	expect_to_stack(answer, UNUSUAL_NO_FLOW(NONE));
}
