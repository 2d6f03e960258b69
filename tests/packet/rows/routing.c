// SPDX-License-Identifier: GPL-2.0-only
/* Next hops, and flows that are routed and not translated. */
#include "row.h"

/* A host that has no entry in the neighbour table. */
#define UNRESOLVED IP(192, 168, 1, 99)

ROW(each_next_hop_is_probed_every_two_seconds, UDP)
{
	flow_establish(flow);
	time_advance(1500);
	expect_exchange(flow, OFFLOADED);
	time_advance(PAST_NEXTHOP);
	expect_exchange(flow, PROBING);
	expect_exchange(flow, OFFLOADED);
}

ROW(changed_route_is_followed_when_the_nexthop_expires, UDP)
{
	flow_establish(flow);
	route_host(S1, GATEWAY2);
	time_advance(PAST_NEXTHOP);
	expect_out(flow, outward(flow), PROBING);
	expect_exchange(flow, OFFLOADED);
}

ROW(flow_follows_its_host_to_another_lan, TCP)
{
	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	route_host(FAR, C3);
	time_advance(PAST_NEXTHOP);
	expect_in(flow, inward(flow), PROBING);
	expect_out(flow, outward(flow),
		   OUTCOMES(PASS_NOT_CARRIED, BY_TC, NONE));
	expect_exchange(flow, OFFLOADED);
}

ROW(reply_is_not_sent_back_out_when_its_lan_is_gone, UDP)
{
	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	route_host(FAR, GATEWAY);
	time_advance(PAST_NEXTHOP);
	expect_dropped(inward(flow),
		       OUTCOMES(PASS_NEXT_HOP, DROP_NO_ROUTE, NONE));
	route_host(FAR, C2);
	expect_exchange(flow, OFFLOADED);
}

ROW(flow_routed_away_from_xnat_goes_up_untranslated, UDP)
{
	flow_establish(flow);
	route_host(S1, GUEST);
	time_advance(PAST_NEXTHOP);
	expect_forwarded(outward(flow),
			 OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, NONE));
}

ROW(flow_is_not_offloaded_to_an_unresolved_neighbour, UDP)
{
	*flow = flow_between(flow->protocol, UNRESOLVED, 40000, S1);
	flow_open(flow);
	flow_answer(flow);
	expect_exchange(flow, VIA_KERNEL);
}

ROW(egress_that_xdp_cannot_use_is_left_to_tc, UDP)
{
	flow_establish(flow);
	router.links[WAN].xdp_egress = 0;
	router_publish();
	time_advance(PAST_NEXTHOP);
	expect_out(flow, outward(flow), OUTCOMES(PASS_TC_EGRESS, BY_TC, NONE));
	expect_in(flow, inward(flow), OFFLOADED);
}

ROW(lan_to_lan_is_offloaded_untranslated, EACH_PROTOCOL)
{
	*flow = flow_between(flow->protocol, C1, 40000, C3);
	flow_establish(flow);
	expect_exchange(flow, OFFLOADED);
}

ROW(lan_to_lan_needs_no_syn, TCP)
{
	*flow = flow_between(flow->protocol, C1, 40000, C3);
	expect_exchange(flow, NO_FLOW(BY_KERNEL));
}

ROW(packet_that_turns_back_on_its_lan_stays_in_the_kernel, UDP)
{
	*flow = flow_between(flow->protocol, C1, 40000, FAR);
	expect_exchange(flow, NO_FLOW(BY_KERNEL));
	assert_int_equal(flows_used(), 0);
}

ROW(no_nat_offloads_flows_opened_from_either_side, EACH_PROTOCOL | GRE | NO_NAT)
{
	const struct flow from_wan = flow_between(flow->protocol, S2, 5000, C2);

	flow_establish(flow);
	flow_establish(&from_wan);
	expect_exchange(flow, OFFLOADED);
	expect_exchange(&from_wan, OFFLOADED);
}

ROW(no_nat_leaves_new_flows_to_the_firewall, UDP | NO_NAT)
{
	env.firewall_refuses = true;
	expect_to_stack(outward(flow), NO_FLOW(NONE));
	expect_to_stack(inward(flow), NO_FLOW(NONE));
}

ROW(no_nat_forwards_what_has_no_flow, ECHO | NO_NAT)
{
	struct packet quench = outward(flow);

	quench.type = SOURCE_QUENCH;
	expect_forwarded(quench, UNUSUAL_NO_FLOW(BY_KERNEL));
	flow->protocol = IPPROTO_DCCP;
	expect_exchange(flow, NO_FLOW(BY_KERNEL));
	assert_int_equal(flows_used(), 0);
}
