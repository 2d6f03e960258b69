// SPDX-License-Identifier: GPL-2.0-only
/* Forwards, mapped addresses and protocols, and the default host. */
#include "row.h"

#define RULES WITH(RULES)

static void reach(struct flow *flow, uint32_t addr, uint16_t port,
		  uint32_t host, uint16_t inside_port)
{
	flow->outside = (struct endpoint){ addr, port };
	flow->inside = (struct endpoint){ host, inside_port };
	flow_accept(flow);
}

static void reach_default_host(struct flow *flow, uint16_t port)
{
	reach(flow, W, port, FAR, port);
}

ROW(forward_leads_to_its_host_and_port, UDP | TCP | RULES)
{
	reach(flow, W, 8080, C2, 80);
}

ROW(forwarded_range_ends_where_it_says, UDP | RULES)
{
	reach_default_host(flow, 4999);
	reach(flow, W, 5000, C2, 6000);
	reach(flow, W, 5010, C2, 6010);
	reach_default_host(flow, 5011);
	flow->protocol = IPPROTO_TCP;
	reach_default_host(flow, 5000);
}

ROW(forward_for_a_prefix_takes_no_one_else, TCP | RULES)
{
	reach_default_host(flow, 2222);
	flow->remote.addr = S2;
	reach(flow, W, 2222, C1, 22);
}

ROW(forward_on_an_address_takes_no_other, TCP | RULES)
{
	reach(flow, POOL, 443, C2, 443);
	reach_default_host(flow, 443);
}

ROW(forwarded_port_is_its_hosts_on_the_way_out, UDP | TCP | RULES)
{
	struct flow server = flow_between(flow->protocol, C2, 80, S1);
	struct flow rival = flow_between(flow->protocol, C1, 8080, S2);

	flow_open_moved(&rival);
	server.outside.port = 8080;
	flow_establish(&server);
}

ROW(error_about_a_forwards_first_packet_goes_out, UDP | TCP | RULES)
{
	struct packet received;

	flow->outside.port = 8080;
	flow->inside = (struct endpoint){ C2, 80 };
	received = sent_in(flow, inbound_opener(flow));
	expect_in(flow, inbound_opener(flow), ADMITTED(flow));
	expect_out(flow, error_about(&received, C2), UNUSUAL_VIA_KERNEL);
}

ROW(forward_ends_with_its_lifetime, UDP | WITH(EXCEPTIONS))
{
	flow->outside.port = 7001;
	expect_not_admitted(flow);
	flow->outside.port = 7002;
	flow->inside = (struct endpoint){ C2, 7002 };
	expect_in(flow, inbound_opener(flow), ADMITTED(flow));
}

ROW(mapped_address_leads_in_before_any_forward,
    EACH_PROTOCOL | PORTLESS | RULES)
{
	reach(flow, MAPPED, 8080, C3, 8080);
}

ROW(mapped_host_leaves_from_its_address_and_port,
    EACH_PROTOCOL | PORTLESS | RULES)
{
	struct flow mapped = flow_between(flow->protocol, C3, 40000, S1);

	mapped.outside.addr = MAPPED;
	flow_establish(flow);
	flow_establish(&mapped);
	expect_exchange(flow, OFFLOADED);
}

/* RFC 5508 REQ-5c. */
ROW(error_from_a_mapped_host_leaves_from_its_address, UDP | RULES)
{
	struct packet received;

	reach(flow, MAPPED, 853, C3, 853);
	received = sent_in(flow, inward(flow));
	expect_out(flow, error_about(&received, C3), ERROR_OFFLOADED);
}

ROW(error_from_a_mapped_inner_router_leaves_from_its_address, UDP | RULES)
{
	struct packet received, sent, error, wanted;

	route_host(FAR, C3);
	*flow = flow_between(flow->protocol, FAR, 40000, S1);
	received = sent_in(flow, inward(flow));
	sent = forwarded(inward(flow));
	error = error_about(&received, C3);
	wanted = forwarded(error);
	wanted.from.addr = MAPPED;
	wanted.quote = &sent;
	flow_establish(flow);
	expect(error, ERROR_OFFLOADED, SENT, wanted);
}

ROW(rules_take_nothing_for_another_address, UDP | TCP | GRE | RULES)
{
	flow->outside = (struct endpoint){ POOL2, 8080 };
	expect_dropped(inbound_opener(flow), OPENING(flow, DROP_WAN_TO_WAN));
	flow->outside.addr = IP(255, 255, 255, 255);
	expect_not_admitted(flow);
	flow->outside.addr = 0;
	expect_not_admitted(flow);
}

ROW(mapped_protocol_goes_to_its_host, GRE | RULES)
{
	reach(flow, W, 0, C2, 0);
}

ROW(default_host_gets_what_nothing_else_claims, UDP | TCP | ESP | RULES)
{
	reach_default_host(flow, 9999);
}

ROW(default_host_does_not_get_a_flows_answers, UDP | TCP | ESP | RULES)
{
	const struct flow own = flow_between(flow->protocol, W, 50000, S2);

	flow_establish(flow);
	expect_forwarded(opener(&own), AT_EGRESS(OUT_ROUTER));
	expect_not_admitted(&own);
}

ROW(default_host_does_not_get_ping_or_dhcp, ECHO | RULES)
{
	const struct flow dhcp = {
		IPPROTO_UDP, { W, 68 }, { W, 68 }, { GATEWAY, 67 }, false
	};

	expect_not_admitted(flow);
	expect_not_admitted(&dhcp);
}

ROW(service_of_the_router_yields_only_to_a_forward, UDP | TCP | RULES)
{
	service_open(flow->protocol, 51821);
	service_open(flow->protocol, 8080);
	flow->outside.port = 51821;
	expect_not_admitted(flow);
	reach(flow, W, 8080, C2, 80);
}
