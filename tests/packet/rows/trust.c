// SPDX-License-Identifier: GPL-2.0-only
/* Flows of trusted hosts, which the kernel never sees, and what is never trusted. */
#include "row.h"

#define TRUST WITH(TRUST)
#define MSS(value) ((const uint8_t[]){ 2, 4, (value) >> 8, (value) % 256 })

/* The first packet to each next hop goes through the neighbour layer. */
static struct hook_outcomes first_outcomes(const struct flow *flow)
{
	return flow->protocol == IPPROTO_TCP ? OFFLOADED_BY_TC : PROBING;
}

static void establish_trusted(const struct flow *flow)
{
	expect_out(flow, opener(flow),
		   flow->protocol == IPPROTO_ICMP
			   ? OUTCOMES(PASS_NO_FLOW, BY_TC, NONE)
			   : first_outcomes(flow));
	expect_in(flow, flagged(inward(flow), SYN | ACK), first_outcomes(flow));
	expect_exchange(flow, OFFLOADED);
}

ROW(trusted_flow_never_meets_the_firewall, EACH_PROTOCOL | TRUST)
{
	env.firewall_refuses = true;
	establish_trusted(flow);
}

ROW(trusted_dns_exchange_stays_at_xdp, UDP | TRUST)
{
	struct flow query = flow_toward(flow, S2, 53);

	establish_trusted(flow);
	query.inside.port = query.outside.port = 5353;
	set_max_flows(2);
	for (int i = 0; i < 10; i++) {
		expect_exchange(&query, OFFLOADED);
		query.outside.port = ++query.inside.port;
	}
}

ROW(trusted_connection_opens_again_on_its_tuple, TCP | TRUST)
{
	establish_trusted(flow);
	expect_out(flow, flagged(outward(flow), RST), OFFLOADED_BY_TC);
	establish_trusted(flow);
}

ROW(reopened_connection_is_not_trusted_beside_ipsec, TCP | TRUST)
{
	establish_trusted(flow);
	expect_out(flow, flagged(outward(flow), RST), OFFLOADED_BY_TC);
	router.links[LAN].no_trust = true;
	router_publish();
	expect_out(flow, opener(flow), UNUSUAL_VIA_KERNEL);
}

ROW(wan_does_not_reopen_a_trusted_connection_unseen, TCP | TRUST)
{
	establish_trusted(flow);
	expect_out(flow, flagged(outward(flow), RST), OFFLOADED_BY_TC);
	expect_in(flow, inbound_opener(flow), UNUSUAL_VIA_KERNEL);
	expect_in(flow, inward(flow), VIA_KERNEL);
}

ROW(syn_after_a_reset_from_the_wan_meets_the_firewall, TCP | TRUST)
{
	establish_trusted(flow);
	expect_in(flow, flagged(inward(flow), RST), OFFLOADED_BY_TC);
	expect_in(flow, inbound_opener(flow), UNUSUAL_VIA_KERNEL);
}

static struct packet with_mss(struct packet packet, const uint8_t *option)
{
	packet.tcp_options = option;
	packet.tcp_options_size = 4;
	return packet;
}

/* The second time no neighbour is due for a probe, and XDP can do it. */
ROW(trusted_handshake_is_clamped_both_ways, TCP | TRUST)
{
	for (int i = 0; i < 2; i++, flow->remote.port++) {
		const struct packet in = flagged(inward(flow), SYN | ACK);
		const struct hook_outcomes hooks =
			i ? OFFLOADED : OFFLOADED_BY_TC;

		expect(with_mss(opener(flow), MSS(1460)), hooks, SENT,
		       with_mss(sent_out(flow, opener(flow)),
				MSS(WAN_MTU - 40)));
		expect(with_mss(in, MSS(1460)), hooks, SENT,
		       with_mss(sent_in(flow, in), MSS(WAN_MTU - 40)));
	}
}

ROW(trusted_packet_keeps_to_ttl_and_mtu, UDP | TRUST)
{
	struct packet expiring = opener(flow), big = opener(flow);

	expiring.ttl = 1;
	expect_to_stack(expiring, UNUSUAL_NO_FLOW(NONE));
	assert_int_equal(flows_used(), 0);
	big.payload = WAN_MTU;
	expect_to_stack(big, OUTCOMES(PASS_NEXT_HOP, UP_TOO_BIG, NONE));
}

ROW(trusted_host_keeps_to_its_limit, UDP | TCP | TRUST)
{
	establish_trusted(flow);
	for (int i = 1; i < 4; i++) {
		flow->remote.port++;
		expect_out(flow, opener(flow),
			   flow->protocol == IPPROTO_TCP ? OFFLOADED_BY_TC
							 : OFFLOADED);
	}
	flow->remote.port++;
	expect_refused(opener(flow), OPENING(flow, DROP_HOST_LIMIT));
}

static void expect_firewall_decides(struct packet packet,
				    struct hook_outcomes hooks)
{
	env.firewall_refuses = true;
	expect_to_stack(packet, hooks);
	assert_int_equal(flows_used(), 0);
}

ROW(trust_covers_only_its_prefixes_on_their_own_lan, EACH_PROTOCOL | TRUST)
{
	const struct flow other = flow_between(flow->protocol, FAR, 40000, S1);
	struct packet spoofed = opener(flow);

	expect_firewall_decides(opener(&other), OPENING(flow, NONE));
	spoofed.link = LAN2;
	expect_firewall_decides(spoofed, OPENING(flow, NONE));
	spoofed.link = WAN;
	expect_firewall_decides(spoofed, OPENING(flow, NONE));
}

ROW(trust_covers_only_what_goes_to_a_wan, EACH_PROTOCOL | TRUST)
{
	static const uint32_t targets[] = { R_LAN, W, C2, C3, GUEST };

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		const struct flow other = flow_toward(flow, targets[i], 443);

		expect_firewall_decides(opener(&other), OPENING(flow, NONE));
	}
}

ROW(hairpin_is_not_trusted, UDP | TCP | TRUST)
{
	const struct flow hairpins[] = { flow_toward(flow, W, 8080),
					 flow_toward(flow, MAPPED, 443) };

	env.firewall_refuses = true;
	for (size_t i = 0; i < ARRAY_SIZE(hairpins); i++) {
		const struct packet packet = opener(&hairpins[i]);
		struct trace trace;

		inject(&trace, &packet);
		assert_int_equal(trace.verdict, PASSED);
		assert_int_equal(
			trace.counted.outcome[XNAT_UP_ADMITTED].packets, 1);
		assert_int_equal(flows_used(), 0);
	}
}

ROW(keep_in_kernel_comes_before_trust, UDP | TCP | TRUST)
{
	flow->remote.port = 5060;
	expect_firewall_decides(opener(flow), OPENING(flow, NONE));
}

ROW(reply_that_meets_the_firewall_is_marked, EACH_PROTOCOL | TRUST)
{
	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	flow_open(flow);
	assert_int_equal(env.mark, 0);
	flow_answer(flow);
	assert_int_equal(env.mark, router.settings.mark);
}
