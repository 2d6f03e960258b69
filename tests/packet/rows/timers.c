// SPDX-License-Identifier: GPL-2.0-only
/* TCP's states, and when each kind of flow expires. */
#include "row.h"

/* RFC 4787 REQ-5, RFC 5508 REQ-2 and RFC 5382 REQ-5. */
#define UDP_TIMEOUT (300 * SECONDS)
#define ECHO_TIMEOUT (60 * SECONDS)
#define ESTABLISHED (7440 * SECONDS)
#define TRANSITORY (240 * SECONDS)

static uint32_t timeout_of(const struct flow *flow)
{
	if (flow->protocol == IPPROTO_TCP)
		return ESTABLISHED;
	return flow->protocol == IPPROTO_UDP ? UDP_TIMEOUT : ECHO_TIMEOUT;
}

/* An error is delivered only while its flow lives, and does not refresh it. */
static void expect_expiry_after(const struct flow *flow, uint32_t timeout)
{
	const struct packet quote = sent_out(flow, outward(flow));
	const struct packet error = error_about(&quote, GATEWAY);
	struct trace trace;

	time_advance(timeout);
	inject(&trace, &error);
	if (trace.verdict != SENT)
		fail_msg("the flow did not last %u s", timeout / SECONDS);
	/*
	 * A flow is stamped only when its next hop expires, and gets that much
	 * grace.
	 */
	time_advance(PAST_NEXTHOP);
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

static void send_out(const struct flow *flow, uint8_t flags)
{
	expect_out(flow, flagged(outward(flow), flags),
		   flags & RST ? OFFLOADED_BY_TC : OFFLOADED);
}

static void send_in(const struct flow *flow, uint8_t flags)
{
	expect_in(flow, flagged(inward(flow), flags),
		  flags & RST ? OFFLOADED_BY_TC : OFFLOADED);
}

static void establish_and_close(const struct flow *flow)
{
	flow_establish(flow);
	send_out(flow, FIN | ACK);
	send_in(flow, FIN | ACK);
	expect_out(flow, outward(flow), OFFLOADED);
}

ROW(idle_flow_expires_at_its_timeout, EACH_PROTOCOL)
{
	flow_establish(flow);
	expect_expiry_after(flow, timeout_of(flow));
}

ROW(unanswered_flow_expires_at_its_timeout, EACH_PROTOCOL)
{
	flow_open(flow);
	expect_expiry_after(flow, flow->protocol == IPPROTO_TCP
					  ? TRANSITORY
					  : timeout_of(flow));
}

ROW(packet_late_in_a_nexthops_life_earns_the_whole_timeout, UDP)
{
	flow_establish(flow);
	time_advance(200);
	expect_out(flow, outward(flow), OFFLOADED);
	time_advance(UDP_TIMEOUT);
	expect_in(flow, inward(flow), PROBING);
}

ROW(packet_either_way_restarts_the_timer, EACH_PROTOCOL)
{
	flow_establish(flow);
	time_advance(timeout_of(flow));
	expect_out(flow, outward(flow), PROBING);
	time_advance(timeout_of(flow));
	expect_in(flow, inward(flow), PROBING);
	time_advance(1 * SECONDS);
	expect_in(flow, inward(flow), OFFLOADED);
	expect_expiry_after(flow, timeout_of(flow));
}

ROW(expired_flow_opens_again_through_the_kernel, EACH_PROTOCOL)
{
	flow_establish(flow);
	time_advance(timeout_of(flow) + 1 * SECONDS);
	flow_establish(flow);
	assert_int_equal(flows_used(), 1);
}

ROW(expired_connection_does_not_resume, TCP)
{
	flow_establish(flow);
	time_advance(ESTABLISHED + 1 * SECONDS);
	expect(outward(flow), NO_FLOW(DROP_NO_FLOW), REFUSED,
	       reset_for(outward(flow)));
}

ROW(unknown_connection_is_reset_once_no_restore_is_expected, TCP)
{
	expect_dropped(outward(flow), NO_FLOW(DROP_NO_FLOW));
	router.config.resets_from = 0;
	router_publish();
	expect(outward(flow), NO_FLOW(DROP_NO_FLOW), REFUSED,
	       reset_for(outward(flow)));
	expect_dropped(flagged(outward(flow), RST | ACK),
		       UNUSUAL_NO_FLOW(DROP_NO_FLOW));
	assert_int_equal(flows_used(), 0);
}

ROW(handshake_without_its_last_ack_is_transitory, TCP)
{
	flow_open(flow);
	flow_answer(flow);
	expect_expiry_after(flow, TRANSITORY);
}

ROW(ack_with_no_answer_does_not_establish, TCP)
{
	flow_open(flow);
	expect_out(flow, outward(flow), VIA_KERNEL);
	expect_expiry_after(flow, TRANSITORY);
}

ROW(simultaneous_open_establishes, TCP)
{
	flow_open(flow);
	expect_in(flow, flagged(inward(flow), SYN), UNUSUAL_VIA_KERNEL);
	expect_out(flow, flagged(outward(flow), SYN | ACK), UNUSUAL_VIA_KERNEL);
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(half_closed_connection_stays_established, TCP)
{
	flow_establish(flow);
	send_out(flow, FIN | ACK);
	expect_in(flow, inward(flow), OFFLOADED);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(closed_connection_is_transitory, TCP)
{
	establish_and_close(flow);
	expect_expiry_after(flow, TRANSITORY);
}

ROW(reset_from_the_inside_is_transitory, TCP)
{
	flow_establish(flow);
	send_out(flow, RST);
	expect_expiry_after(flow, TRANSITORY);
}

ROW(reset_from_the_outside_is_transitory, TCP)
{
	flow_establish(flow);
	send_in(flow, RST | ACK);
	expect_expiry_after(flow, TRANSITORY);
}

ROW(refused_connection_is_transitory, TCP)
{
	flow_open(flow);
	expect_in(flow, flagged(inward(flow), RST | ACK), UNUSUAL_VIA_KERNEL);
	expect_expiry_after(flow, TRANSITORY);
}

/* RFC 7857 section 2.2. */
ROW(data_after_a_stray_reset_restores_the_connection, TCP)
{
	flow_establish(flow);
	send_in(flow, RST);
	expect_out(flow, outward(flow), OFFLOADED);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(stray_reset_does_not_end_a_connection_that_only_receives, TCP)
{
	flow_establish(flow);
	send_in(flow, RST);
	time_advance(TRANSITORY - 1 * SECONDS);
	expect_in(flow, inward(flow), PROBING);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(new_syn_on_a_known_tuple_meets_the_firewall_again, TCP)
{
	flow_establish_moved(flow);
	env.firewall_refuses = true;
	expect_to_stack(opener(flow),
			OUTCOMES(PASS_UNUSUAL, UP_NOT_CARRIED, NONE));
	expect_to_stack(outward(flow),
			OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, NONE));
}

ROW(stray_syn_leaves_a_connection_offloaded, TCP)
{
	flow_establish_moved(flow);
	expect_out(flow, opener(flow), UNUSUAL_VIA_KERNEL);
	expect_exchange(flow, OFFLOADED);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(new_connection_forgets_the_fins_of_the_last, TCP)
{
	establish_and_close(flow);
	expect_out(flow, opener(flow), UNUSUAL_VIA_KERNEL);
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), 1);
	expect_expiry_after(flow, ESTABLISHED);
}

ROW(syn_from_the_outside_does_not_disturb_a_connection, TCP)
{
	flow_establish(flow);
	expect_in(flow, flagged(inward(flow), SYN), UNUSUAL_VIA_KERNEL);
	expect_exchange(flow, OFFLOADED);
	expect_expiry_after(flow, ESTABLISHED);
}

/* The datapath would send a packet through the neighbour layer at a refresh. */
ROW(next_hop_lasts_longer_while_the_monitor_watches, UDP | TCP)
{
	flow_establish(flow);
	monitor_watch();
	time_advance(PAST_NEXTHOP);
	expect_out(flow, outward(flow), OFFLOADED);
	time_advance(3500);
	expect_out(flow, outward(flow), OFFLOADED);
	expect_in(flow, inward(flow), PROBING);
	monitor_expire_nexthops();
	expect_out(flow, outward(flow), PROBING);
}

/* The kernel's route goes away with no word from the monitor, which shows who looks. */
ROW(next_hop_is_renewed_with_no_lookup_until_a_change, UDP)
{
	struct flow other = flow_toward(flow, S1, 444);

	flow_establish(flow);
	flow_establish(&other);
	time_advance(10 * SECONDS);
	monitor_watch();
	expect_out(&other, outward(&other), PROBING);
	route_host(S1, C3);
	if (env.path == PATH_XDP) {
		const struct packet packet = outward(flow);
		struct trace trace;

		inject(&trace, &packet);
		assert_int_equal(link_of_source(&trace.frame), WAN);
		assert_int_equal(trace.counted.outcome[XNAT_BY_XDP].packets, 1);
	}
	monitor_expire_nexthops();
	expect_forwarded(outward(flow),
			 OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, BY_KERNEL));
}

ROW(packet_late_in_a_long_lifetime_earns_the_whole_timeout, UDP)
{
	flow_establish(flow);
	monitor_watch();
	time_advance(PAST_NEXTHOP);
	expect_out(flow, outward(flow), OFFLOADED);
	time_advance(3700);
	expect_out(flow, outward(flow), OFFLOADED);
	time_advance(UDP_TIMEOUT);
	expect_in(flow, inward(flow), PROBING);
}

ROW(unanswered_udp_stays_in_the_kernel_beside_netfilter, UDP)
{
	router.config.conntrack_interval = 0;
	router_publish();
	flow_open(flow);
	for (int round = 0; round < 2; round++)
		expect_out(flow, outward(flow),
			   OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED,
				    BY_KERNEL_UNREPLIED));
	flow_answer(flow);
	expect_exchange(flow, OFFLOADED);
}

/* Netfilter has no rules here, but may get some. */
ROW(unanswered_udp_is_offloaded_and_meets_the_firewall_every_three_seconds, UDP)
{
	flow_open(flow);
	for (int round = 0; round < 2; round++) {
		expect_out(flow, outward(flow), OFFLOADED);
		time_advance(2500);
		expect_out(flow, outward(flow), PROBING);
		time_advance(PAST_NEXTHOP);
		expect_out(flow, outward(flow), VIA_KERNEL);
	}
	time_advance(34 * SECONDS);
	flow_answer(flow);
	expect_out(flow, outward(flow), PROBING);
	expect_exchange(flow, OFFLOADED);
}

ROW(unanswered_echo_is_never_offloaded, ECHO)
{
	flow_open(flow);
	expect_out(flow, outward(flow), VIA_KERNEL);
	expect_out(flow, outward(flow), VIA_KERNEL);
}
