// SPDX-License-Identifier: GPL-2.0-only
/* No leak, no way in, and the firewall counts. */
#include <arpa/inet.h>

#include "map_edit.h"
#include "row.h"

ROW(tcp_other_than_a_syn_opens_nothing, TCP)
{
	static const uint8_t flags[] = { SYN | ACK, SYN | FIN, SYN | RST, RST };

	expect_dropped(outward(flow), NO_FLOW(DROP_NO_FLOW));
	expect_dropped(flagged(outward(flow), FIN | ACK),
		       NO_FLOW(DROP_NO_FLOW));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		expect_dropped(flagged(outward(flow), flags[i]),
			       UNUSUAL_NO_FLOW(DROP_NO_FLOW));
	assert_int_equal(flows_used(), 0);
}

ROW(echo_reply_opens_nothing, ECHO)
{
	struct packet packet = outward(flow);

	packet.type = ECHO_REPLY;
	expect_dropped(packet, NO_FLOW(DROP_NO_FLOW));
}

ROW(inbound_packet_for_the_wan_address_is_the_routers, EACH_PROTOCOL)
{
	expect_to_stack(inward(flow), NO_FLOW(NONE));
	assert_int_equal(flows_used(), 0);
}

ROW(wan_cannot_address_the_lan, EACH_PROTOCOL)
{
	static const uint32_t targets[] = { C1, C3, FAR, GUEST, R_LAN };
	struct packet packet = inward(flow);

	flow_establish(flow);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		packet.to.addr = targets[i];
		expect_dropped(packet,
			       OUTCOMES(PASS_NO_FLOW, DROP_WAN_TO_LAN, NONE));
	}
}

ROW(wan_cannot_use_the_router_as_a_relay, UDP)
{
	struct packet packet = inward(flow);

	packet.to.addr = S2;
	expect_dropped(packet, NO_FLOW(DROP_WAN_TO_WAN));
}

ROW(packet_on_the_wrong_side_is_not_the_flows, EACH_PROTOCOL)
{
	struct packet out = outward(flow), in = inward(flow);
	struct trace trace;

	flow_establish(flow);
	out.link = WAN;
	in.link = LAN;
	expect_dropped(out,
		       OUTCOMES(PASS_NOT_CARRIED, UP_NO_FLOW, DROP_WAN_TO_WAN));
	/* It looks like a hairpin, but its tuple is the flow's. */
	inject(&trace, &in);
	assert_in_range(trace.verdict, DROPPED, PASSED);
	expect_exchange(flow, OFFLOADED);
}

ROW(packet_on_another_lan_meets_the_firewall, EACH_PROTOCOL)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	packet.link = LAN2;
	env.firewall_refuses = true;
	expect_to_stack(packet,
			OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, NONE));
	expect_exchange(flow, OFFLOADED);
}

ROW(flow_that_the_firewall_refuses_is_not_opened, EACH_PROTOCOL)
{
	env.firewall_refuses = true;
	expect_to_stack(opener(flow), OPENING(flow, NONE));
	expect_to_stack(opener(flow), OPENING(flow, NONE));
	assert_int_equal(flows_used(), 0);
}

ROW(answer_that_the_firewall_refuses_is_never_offloaded, EACH_PROTOCOL)
{
	struct packet translated = inward(flow);

	translated.to = flow->inside;
	flow_open(flow);
	env.firewall_refuses = true;
	for (int i = 0; i < 2; i++)
		expect(inward(flow),
		       OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, NONE), PASSED,
		       translated);
	expect_to_stack(outward(flow),
			OUTCOMES(PASS_NOT_CARRIED, UP_NOT_CARRIED, NONE));
}

ROW(broadcast_and_multicast_are_left_to_the_kernel, UDP)
{
	struct packet in = inward(flow), own = outward(flow);

	in.to.addr = IP(255, 255, 255, 255);
	expect_to_stack(in, NO_FLOW(NONE));
	in.to.addr = IP(224, 0, 0, 251);
	expect_to_stack(in, NO_FLOW(NONE));

	/* A DHCP client's first words. */
	own.link = ROUTER;
	own.from = (struct endpoint){ 0, 68 };
	own.to = (struct endpoint){ IP(255, 255, 255, 255), 67 };
	expect_forwarded(own, AT_EGRESS(OUT_ROUTER));
	own.ethertype = ETH_P_ARP;
	expect_forwarded(own, AT_EGRESS(OUT_NOT_IPV4));
}

ROW(routers_packet_from_its_lan_address_is_translated, UDP)
{
	*flow = flow_between(flow->protocol, R_LAN, 40000, S1);
	expect_out(flow, outward(flow), AT_EGRESS(OUT_ROUTER));
}

ROW(host_behind_a_foreign_interface_is_translated, UDP)
{
	*flow = flow_between(flow->protocol, GUEST, 40000, S1);
	for (int i = 0; i < 2; i++) {
		expect_out(flow, outward(flow), AT_EGRESS(BY_KERNEL));
		expect_in(flow, inward(flow),
			  OUTCOMES(PASS_NOT_CARRIED, BY_KERNEL, NONE));
	}
}

static void set_wan_address(uint32_t addr)
{
	router.links[WAN].addr = htonl(addr);
	router_publish();
	time_advance(PAST_NEXTHOP);
}

ROW(nothing_leaves_a_wan_with_no_address, UDP)
{
	const struct flow fresh = flow_between(IPPROTO_UDP, C2, 40001, S1);

	flow_establish(flow);
	set_wan_address(0);
	expect_dropped(opener(&fresh), NO_FLOW(DROP_NO_ADDRESS));
	expect_dropped(outward(flow),
		       OUTCOMES(PASS_NEXT_HOP, DROP_NO_ADDRESS, NONE));
	set_wan_address(W);
	expect_exchange(flow, OFFLOADED);
}

ROW(flow_ends_with_its_address_and_opens_on_the_new, UDP)
{
	flow_establish(flow);
	flow->outside.addr = W + 1;
	set_wan_address(W + 1);
	expect_out(flow, outward(flow),
		   OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, BY_KERNEL));
	assert_int_equal(flows_used(), 1);
}

/* OTHER plays a WAN that was made anew, and has no programs yet. */
ROW(unknown_interface_is_shut_while_a_wan_is_missing, UDP)
{
	const struct flow guest = flow_between(IPPROTO_UDP, C1, 40000, GUEST);

	router.config.wans[0] = XNAT_NO_IFINDEX;
	router_publish();
	expect_forwarded(outward(&guest), NO_FLOW(NONE));
	expect_forwarded(inward(&guest), AT_EGRESS(BY_KERNEL));
	entries_clear(MAP_OTHERS);
	expect_dropped(outward(&guest),
		       OUTCOMES(PASS_NO_FLOW, DROP_WAN_MISSING, NONE));
	expect_dropped(inward(&guest), AT_EGRESS(DROP_WAN_MISSING));
}
