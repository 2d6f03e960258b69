// SPDX-License-Identifier: GPL-2.0-only
/* Stateless forwarding: the FIB alone decides. */
#include "row.h"

#define LEFT_TO_KERNEL(egress) OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, egress)

ROW(stateless_offloads_from_the_first_packet, EACH_PROTOCOL | STATELESS)
{
	env.firewall_refuses = true;
	expect_exchange(flow, PROBING);
	expect_exchange(flow, OFFLOADED);
	expect_exchange(flow, OFFLOADED);
	expect_forwarded(flagged(inward(flow), SYN), OFFLOADED);
	assert_int_equal(flows_used(), 0);
}

ROW(stateless_offloads_what_has_no_ports, UDP | STATELESS)
{
	struct packet fragment = outward(flow);

	expect_exchange(flow, PROBING);
	fragment.fragment = MORE_FRAGMENTS | 1;
	expect_forwarded(fragment, OFFLOADED);
	flow->protocol = IPPROTO_GRE;
	expect_exchange(flow, OFFLOADED);
}

ROW(stateless_leaves_the_kernel_its_duties, UDP | STATELESS)
{
	const struct packet plain = outward(flow);
	struct packet expiring = plain, large = plain, optioned = plain;

	expect_forwarded(plain, PROBING);
	expiring.ttl = 1;
	expect_to_stack(expiring, OUTCOMES(PASS_UNUSUAL, UP_TTL, NONE));
	large.payload = WAN_MTU - packet_headers(&large);
	expect_forwarded(large, OFFLOADED);
	large.payload++;
	expect_to_stack(large, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
	optioned.options = 4;
	expect_forwarded(optioned,
			 OUTCOMES(PASS_UNUSUAL, UP_OPTIONS, BY_KERNEL));
}

ROW(stateless_leaves_unfinished_checksums_to_tc, UDP | TCP | STATELESS)
{
	struct packet packet = outward(flow);

	expect_forwarded(packet, PROBING);
	packet.filler = filler_for_checksum(packet, pseudo_header_sum(&packet));
	expect_forwarded(packet, OUTCOMES(PASS_UNFINISHED, BY_TC, NONE));
}

ROW(stateless_offloads_no_martian, UDP | STATELESS)
{
	static const uint32_t martians[] = { 0, IP(127, 0, 0, 1),
					     IP(224, 0, 0, 1), UINT32_MAX, W };

	expect_forwarded(outward(flow), PROBING);
	env.firewall_refuses = true;
	for (size_t i = 0; i < ARRAY_SIZE(martians); i++) {
		struct packet from = outward(flow), to = from;

		from.from.addr = to.to.addr = martians[i];
		expect_to_stack(from, LEFT_TO_KERNEL(NONE));
		expect_to_stack(to, LEFT_TO_KERNEL(NONE));
	}
}

ROW(stateless_honours_rp_filter, UDP | STATELESS)
{
	struct packet forged = outward(flow);

	forged.from.addr = C3;
	router.links[LAN].rp_filter = 1;
	router_publish();
	env.firewall_refuses = true;
	expect_forwarded(outward(flow), PROBING);
	expect_to_stack(forged, LEFT_TO_KERNEL(NONE));
	router.links[LAN].rp_filter = 2;
	router_publish();
	expect_forwarded(forged, OFFLOADED);
}

ROW(stateless_follows_a_changed_route, UDP | STATELESS)
{
	expect_forwarded(outward(flow), PROBING);
	expect_forwarded(outward(flow), OFFLOADED);
	route_host(S1, C3);
	time_advance(PAST_NEXTHOP);
	expect_forwarded(outward(flow), PROBING);
	route_host(S1, GUEST);
	time_advance(PAST_NEXTHOP);
	expect_forwarded(outward(flow), LEFT_TO_KERNEL(NONE));
}
