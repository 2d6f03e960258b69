// SPDX-License-Identifier: GPL-2.0-only
/* IPv6, which is routed and never translated. */
#include <arpa/inet.h>

#include <netinet/icmp6.h>

#include "row.h"

#define EACH (EACH_PROTOCOL6 | FULL)

ROW(ipv6_is_offloaded_once_the_kernel_has_agreed_both_ways, EACH)
{
	struct packet packet = outward(flow);

	flow_establish(flow);
	env.firewall_refuses = true;
	packet.tos = 0xb9;
	packet.label = 0xabcde;
	packet.payload = 0;
	expect_forwarded(packet, OFFLOADED);
	time_advance(PAST_NEXTHOP);
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), 1);
}

ROW(ipv6_firewall_decides_on_new_flows, EACH)
{
	const struct flow other_peer =
		flow6_between(flow->protocol, S2, 5000, C2);

	env.firewall_refuses = true;
	expect_to_stack(opener(flow), OPENING(flow, NONE));
	expect_to_stack(opener(&other_peer), OPENING(flow, NONE));
	assert_int_equal(flows_used(), 0);
	env.firewall_refuses = false;
	flow_establish(&other_peer);
}

ROW(ipv6_answer_that_the_firewall_refuses_is_never_offloaded, EACH)
{
	flow_open(flow);
	env.firewall_refuses = true;
	for (int i = 0; i < 2; i++)
		expect_to_stack(inward(flow), OUTCOMES(PASS_NOT_CARRIED,
						       UP_NOT_CARRIED, NONE));
}

ROW(deny_in_leaves_ipv6_to_the_firewall, UDP6 | WITH(FULL_STRICT))
{
	expect_forwarded(inward(flow), NO_FLOW(BY_KERNEL));
}

static void expect_limits_kept(struct flow *flow)
{
	struct packet expiring = outward(flow), large = expiring;

	flow_start(flow);
	expiring.ttl = 2;
	expect_forwarded(expiring, OFFLOADED);
	while (expiring.ttl--)
		expect_to_stack(expiring, OUTCOMES(PASS_UNUSUAL, UP_TTL, NONE));
	large.payload = (uint16_t)(WAN_MTU - packet_headers(&large));
	expect_forwarded(large, OFFLOADED);
	large.payload++;
	expect_to_stack(large, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(ipv6_hop_limit_and_mtu_are_the_kernels_to_answer, EACH)
{
	expect_limits_kept(flow);
}

ROW(ipv6_hop_limit_and_mtu_count_when_stateless,
    EACH_PROTOCOL6 | FULL_STATELESS)
{
	expect_limits_kept(flow);
}

ROW(ipv6_gso_packet_is_measured_by_the_segment, UDP6 | TCP6 | FULL)
{
	struct packet gso = outward(flow);

	flow_establish(flow);
	gso.payload = 3000;
	gso.gso_size = (uint16_t)(WAN_MTU - packet_headers(&gso));
	expect_forwarded(gso, OUTCOMES(PASS_TOO_BIG, BY_TC, NONE));
	gso.gso_size++;
	expect_to_stack(gso, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(ipv6_unfinished_checksum_is_left_to_tc, UDP6 | TCP6 | FULL)
{
	flow_establish(flow);
	for (int out = 0; out < 2; out++) {
		struct packet packet = out ? outward(flow) : inward(flow);

		packet.filler =
			filler_for_checksum(packet, pseudo_header_sum(&packet));
		expect_forwarded(packet,
				 OUTCOMES(PASS_UNFINISHED, BY_TC, NONE));
	}
}

ROW(ipv6_length_is_believed_only_within_the_frame, UDP6 | FULL)
{
	struct packet trailed = outward(flow), lying = trailed;

	flow_establish(flow);
	trailed.trailer = 4;
	expect_forwarded(trailed, OFFLOADED_BY_TC);
	lying.claimed_length = (uint16_t)(packet_length(&lying) + 1);
	expect_to_stack(lying, OUTCOMES(PASS_UNUSUAL, UP_NOT_IPV4, NONE));
}

ROW(ipv6_error_about_an_offloaded_flow_is_offloaded, EACH)
{
	const struct packet out = forwarded(outward(flow)),
			    in = forwarded(inward(flow));
	struct packet from_afar = error_about(&out, GATEWAY),
		      from_host = error_about(&in, C1);

	flow_establish(flow);
	env.firewall_refuses = true;
	for (uint8_t type = ICMP6_DST_UNREACH; type <= ICMP6_PARAM_PROB;
	     type++) {
		from_afar.type = from_host.type = type;
		expect_forwarded(from_afar, ERROR_OFFLOADED);
		expect_forwarded(from_host, ERROR_OFFLOADED);
	}
	from_afar.quoted = IP6_HEADER + 8;
	expect_forwarded(from_afar, ERROR_OFFLOADED);
}

ROW(ipv6_error_about_anything_else_is_the_firewalls, UDP6 | FULL)
{
	const struct packet out = forwarded(outward(flow));
	struct packet other = out, error = error_about(&out, GATEWAY);
	struct packet astray = error, cut = error, redirect = error;

	flow_establish(flow);
	env.firewall_refuses = true;
	other.from.port++;
	error.quote = &other;
	astray.to.addr = C2;
	cut.quoted = IP6_HEADER + 7;
	redirect.type = ND_REDIRECT;
	expect_to_stack(error, UNUSUAL_NO_FLOW(NONE));
	expect_to_stack(astray, UNUSUAL_NO_FLOW(NONE));
	expect_to_stack(cut, UNUSUAL_NO_FLOW(NONE));
	expect_to_stack(redirect, UNUSUAL_NO_FLOW(NONE));
}

static void expect_extensions_kept(struct flow *flow,
				   struct hook_outcomes hooks)
{
	static const uint8_t types[] = {
		IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS, IPPROTO_AH,
		/* With no offset and no more to come. */
		IPPROTO_FRAGMENT
	};
	struct packet packet = outward(flow);

	flow_start(flow);
	packet.options = 8;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		packet.options_type = types[i];
		/* A packet that the kernel forwards must not be offloaded. */
		for (int n = 0; n < 2; n++)
			expect_forwarded(packet, hooks);
	}
}

ROW(ipv6_extension_headers_are_the_kernels, EACH)
{
	expect_extensions_kept(flow, NO_FLOW(BY_KERNEL));
	assert_int_equal(flows_used(), 1);
}

ROW(ipv6_extension_headers_are_the_kernels_when_stateless,
    UDP6 | FULL_STATELESS)
{
	expect_extensions_kept(flow,
			       OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, BY_KERNEL));
}

static void expect_unroutable_kept(struct flow *flow,
				   struct hook_outcomes hooks)
{
	static const char *const texts[] = { "fe80::1",
					     "febf::1",
					     "ff02::1",
					     "ff0e::1",
					     "::",
					     "::1",
					     "::ffff:198.51.100.1" };

	flow_start(flow);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct packet from = outward(flow), to = from;
		uint8_t address[ADDRESS6_SIZE];

		assert_int_equal(inet_pton(AF_INET6, texts[i], address), 1);
		from.from6 = to.to6 = address;
		expect_to_stack(from, hooks);
		expect_to_stack(to, hooks);
	}
}

ROW(ipv6_link_local_and_multicast_are_the_kernels, UDP6 | FULL)
{
	expect_unroutable_kept(flow, OUTCOMES(PASS_NO_FLOW, UP_NOT_IPV4, NONE));
}

ROW(ipv6_link_local_and_multicast_are_the_kernels_when_stateless,
    UDP6 | FULL_STATELESS)
{
	expect_unroutable_kept(flow,
			       OUTCOMES(PASS_NEXT_HOP, UP_NOT_IPV4, NONE));
}

ROW(stateless_offloads_ipv6_from_the_first_packet,
    EACH_PROTOCOL6 | FULL_STATELESS)
{
	struct packet own = outward(flow);

	env.firewall_refuses = true;
	expect_exchange(flow, PROBING);
	expect_exchange(flow, OFFLOADED);
	expect_forwarded(flagged(inward(flow), SYN), OFFLOADED);
	own.to.addr = W;
	expect_to_stack(own, OUTCOMES(PASS_NEXT_HOP, UP_NO_ROUTE, NONE));
	assert_int_equal(flows_used(), 0);
}

ROW(ipv6_follows_a_changed_route, UDP6 | FULL)
{
	flow_establish(flow);
	route_host(S1, GATEWAY2);
	time_advance(PAST_NEXTHOP);
	expect_out(flow, outward(flow), PROBING);
	expect_exchange(flow, OFFLOADED);
}

/* An address in `other`'s /64 that has the same key as `peer`'s. */
static void make_collision(uint8_t collision[ADDRESS6_SIZE], uint32_t peer,
			   uint32_t other)
{
	struct xnat_address6 first, second;

	address6_of(peer, (uint8_t *)&first);
	address6_of(other, (uint8_t *)&second);
	second.word[2]++;
	second.word[3] += address6_folded(&first) - address6_folded(&second);
	assert_int_equal(address6_folded(&first), address6_folded(&second));
	memcpy(collision, &second, sizeof(second));
}

ROW(addresses_that_fold_alike_share_no_flow, EACH)
{
	uint8_t inside[ADDRESS6_SIZE], remote[ADDRESS6_SIZE];

	*flow = flow6_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	make_collision(inside, FAR, FAR);
	make_collision(remote, S1, S1);
	for (int collisions = 1; collisions < 4; collisions++) {
		struct packet out = outward(flow), in = inward(flow);

		out.from6 = in.to6 = collisions & 1 ? inside : NULL;
		out.to6 = in.from6 = collisions & 2 ? remote : NULL;
		env.firewall_refuses = false;
		expect_forwarded(flagged(out, SYN), OPENING(flow, BY_KERNEL));
		expect_forwarded(in, NO_FLOW(BY_KERNEL));
		env.firewall_refuses = true;
		expect_to_stack(out, NO_FLOW(NONE));
		expect_to_stack(in, NO_FLOW(NONE));
		expect_to_stack(error_about(&out, GATEWAY),
				UNUSUAL_NO_FLOW(NONE));
		expect_exchange(flow, OFFLOADED);
	}
	assert_int_equal(flows_used(), 1);
}

ROW(error_goes_to_no_collision_of_its_quotes_sender, UDP6 | FULL)
{
	uint8_t collision[ADDRESS6_SIZE];
	struct packet quote, error;

	*flow = flow6_between(flow->protocol, FAR, 40000, S1);
	flow_establish(flow);
	make_collision(collision, FAR, FAR);
	quote = outward(flow);
	error = error_about(&quote, GATEWAY);
	error.to6 = collision;
	env.firewall_refuses = true;
	expect_to_stack(error, UNUSUAL_NO_FLOW(NONE));
}

ROW(addresses_that_fold_alike_share_no_route, UDP6 | FULL_STATELESS)
{
	struct packet packet = outward(flow);
	uint8_t collision[ADDRESS6_SIZE];

	route_host(S2, GATEWAY2);
	make_collision(collision, S1, S2);
	packet.to.addr = S2;
	packet.to6 = collision;
	flow_start(flow);
	expect_out(flow, outward(flow), OFFLOADED);
	expect_forwarded(packet, PROBING);
	expect_forwarded(packet, OFFLOADED);
	expect_out(flow, outward(flow), OFFLOADED);
}

ROW(ipv6_flow_lets_no_ipv4_in_by_its_key, UDP6 | FULL)
{
	struct xnat_address6 from, to;
	struct packet packet = inward(flow);

	flow_establish(flow);
	address6_of(S1, (uint8_t *)&from);
	address6_of(C1, (uint8_t *)&to);
	packet.ipv6 = false;
	packet.from.addr = ntohl(address6_folded(&from));
	packet.to.addr = ntohl(address6_folded(&to));
	env.firewall_refuses = true;
	expect_to_stack(packet, NO_FLOW(NONE));
}

ROW(ipv6_takes_only_the_first_half_of_the_table, UDP6 | FULL)
{
	const uint16_t slots = 8;
	struct flow late;

	set_max_flows(slots);
	for (uint16_t i = 0; i < slots / 2; i++) {
		*flow = flow6_between(flow->protocol, C1, 40000 + i, S1);
		flow_establish(flow);
	}
	late = flow6_between(flow->protocol, C1, 50000, S1);
	expect_exchange(&late, NO_FLOW(BY_KERNEL_FULL));
	for (uint16_t i = 0; i < slots / 2; i++) {
		late = flow_between(flow->protocol, C1, 40000 + i, S1);
		flow_establish(&late);
	}
	expect_exchange(flow, OFFLOADED);
	assert_int_equal(flows_used(), slots);
}
