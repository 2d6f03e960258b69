// SPDX-License-Identifier: GPL-2.0-only
/* Unsolicited packets from the WAN: RFC 5382 REQ-4, and deny-in. */
#include "row.h"

#define STRICT WITH(STRICT)
#define DENIED OUTCOMES(DROP_DENIED, DROP_DENIED, NONE)
#define DENIED_BY_TC OUTCOMES(PASS_UNUSUAL, DROP_DENIED, NONE)

/* What the kernel sends for a SYN to a closed port. */
static struct packet closed_port(const struct flow *flow)
{
	struct packet reset = flagged(
		packet_between(IPPROTO_TCP, flow->outside, flow->remote),
		RST | ACK);

	reset.payload = 0;
	reset.no_sequence = true;
	return reset;
}

ROW(unsolicited_syn_gets_no_answer, TCP)
{
	expect_not_admitted(flow);
	expect_dropped(closed_port(flow), AT_EGRESS(DROP_SYN_ANSWER));
}

ROW(router_may_reset_a_connection_of_its_own, TCP)
{
	struct packet reset = closed_port(flow);

	reset.no_sequence = false;
	expect_forwarded(reset, AT_EGRESS(OUT_ROUTER));
}

ROW(hosts_own_refusal_of_a_syn_goes_out, TCP | WITH(RULES))
{
	struct packet reset;

	flow->outside.port = 8080;
	flow->inside = (struct endpoint){ C2, 80 };
	reset = flagged(outward(flow), RST | ACK);
	reset.no_sequence = true;
	expect_in(flow, inbound_opener(flow), ADMITTED(flow));
	expect_out(flow, reset, UNUSUAL_VIA_KERNEL);
}

ROW(simultaneous_open_survives_an_early_syn, TCP)
{
	expect_not_admitted(flow);
	expect_dropped(closed_port(flow), AT_EGRESS(DROP_SYN_ANSWER));
	flow_establish(flow);
}

ROW(deny_in_drops_what_is_unsolicited, EACH_PROTOCOL | GRE | STRICT)
{
	expect_dropped(inbound_opener(flow), DENIED);
	expect_dropped(inward(flow), DENIED);
	assert_int_equal(flows_used(), 0);
}

ROW(deny_in_leaves_odd_packets_for_tc_to_drop, UDP | STRICT)
{
	const struct packet quote = sent_out(flow, outward(flow));
	struct packet packet = inward(flow);

	expect_dropped(error_about(&quote, GATEWAY), DENIED_BY_TC);
	expect_dropped(fragment_of(packet, 16, 0), DENIED_BY_TC);
	expect_dropped(fragment_of(packet, 16, 1), DENIED_BY_TC);
	packet.options = 4;
	expect_dropped(packet, DENIED_BY_TC);
}

ROW(deny_in_lets_answers_reach_a_host, EACH_PROTOCOL | GRE | STRICT)
{
	const struct packet quote = sent_out(flow, outward(flow));
	const struct flow other_peer = flow_toward(flow, S2, 443);

	flow_establish(flow);
	expect_in(flow, error_about(&quote, GATEWAY), ERROR_OFFLOADED);
	expect_dropped(inward(&other_peer), DENIED);
}

ROW(deny_in_lets_answers_reach_the_router, EACH_PROTOCOL | GRE | STRICT)
{
	const struct flow own = flow_between(flow->protocol, W, 50000, S1);
	const struct flow other_peer = flow_toward(&own, S2, 443);
	const struct packet sent = opener(&own);

	expect_forwarded(sent, AT_EGRESS(OUT_ROUTER));
	expect_to_stack(inward(&own), NO_FLOW(NONE));
	expect_to_stack(error_about(&sent, GATEWAY), UNUSUAL_NO_FLOW(NONE));
	expect_dropped(inward(&other_peer), DENIED);
}

ROW(deny_in_passes_only_the_listed_services, UDP | STRICT)
{
	static const struct {
		uint8_t protocol;
		uint16_t from, to;
		bool allowed;
	} probes[] = {
		{ IPPROTO_TCP, 443, 22, true },
		{ IPPROTO_UDP, 443, 22, false },
		{ IPPROTO_TCP, 22, 2323, false },
		{ IPPROTO_UDP, 443, 4999, false },
		{ IPPROTO_UDP, 443, 5000, true },
		{ IPPROTO_UDP, 443, 5010, true },
		{ IPPROTO_UDP, 443, 5011, false },
		{ IPPROTO_ESP, 0, 0, true },
		{ IPPROTO_UDP, 67, 68, true },
		{ IPPROTO_UDP, 443, 68, false },
	};

	/* To listen is not enough. */
	service_open(IPPROTO_TCP, 2323);
	service_open(IPPROTO_UDP, 5011);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		flow->protocol = probes[i].protocol;
		flow->remote.port = probes[i].from;
		flow->outside.port = probes[i].to;
		if (probes[i].allowed)
			expect_not_admitted(flow);
		else
			expect_dropped(inbound_opener(flow), DENIED);
	}
}

ROW(deny_in_leaves_arp_ipv6_and_the_lan_alone, UDP | STRICT)
{
	const struct flow to_router = flow_toward(flow, R_LAN, 53);
	struct packet packet = inward(flow);

	packet.ethertype = ETH_P_ARP;
	expect_to_stack(packet, OUTCOMES(PASS_UNUSUAL, UP_NOT_IPV4, NONE));
	packet.ethertype = ETH_P_IPV6;
	expect_to_stack(packet, OUTCOMES(PASS_UNUSUAL, UP_NOT_IPV4, NONE));
	expect_to_stack(outward(&to_router), NO_FLOW(NONE));
}

ROW(deny_in_passes_a_forward_with_the_chosen_mark, UDP | TCP | STRICT)
{
	flow->outside.port = 8080;
	flow->inside = (struct endpoint){ C2, 80 };
	flow_accept(flow);
}
