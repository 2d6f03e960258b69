// SPDX-License-Identifier: GPL-2.0-only
/* GRE, bare and in UDP. */
#include <arpa/inet.h>

#include "encap.h"
#include "row.h"

#define BOTH (UDP | UDP6 | ENCAP_ONLY)

static void start_over(struct flow *flow, const struct stack *wan)
{
	flow_start(flow);
	stack_links(flow, &bare, wan);
	expect_encap_exchange(flow);
}

ROW(outer_header_takes_ttl_tos_and_df_as_linux_does, BOTH | FULL)
{
	static const struct stack tunnels[] = {
		{ "ttl inherit", .gre = true },
		{ "ttl 255 tos 0x28", .gre = true, .ttl = 255, .tos = 0x28 },
		{ "tos inherit", .gre = true, .fou = true,
		  .inherits_tos = true },
		{ "nopmtudisc", .gre = true, .no_discovery = true },
		{ "ignore-df", .gre = true, .no_discovery = true,
		  .ignores_df = true },
	};
	static const uint8_t ttls[] = { 2, 64, 129, 255 };

	flow_start(flow);
	for (size_t i = 0; i < ARRAY_SIZE(tunnels); i++) {
		stack_links(flow, &bare, &tunnels[i]);
		for (uint8_t n = 0; n < 8; n++) {
			struct packet packet = outward(flow);

			packet.tos = (n & 4 ? 0xb8 : 0x44) | (n & ECN_FIELD);
			packet.ttl = ttls[n / 2];
			packet.fragment = n % 3 ? DONT_FRAGMENT : 0;
			packet.label = 0xfffff;
			expect_encap_out(flow, packet);
		}
	}
}

/* RFC 6040 figure 4: XDP takes only pairs that leave the inner header as it is. */
ROW(outer_ecn_that_changes_the_inner_is_left_to_the_kernel, BOTH | FULL)
{
	static const bool offloaded[4][4] = {
		[NOT_ECT] = { true, true, true, true },
		[ECT1] = { [ECT1] = true },
		[ECT0] = { [ECT1] = true, [ECT0] = true, [CE] = true },
		[CE] = { [CE] = true },
	};

	start_over(flow, &keyed_gre);
	for (uint8_t pair = 0; pair < 16; pair++) {
		const uint8_t outer = pair / 4, inner = pair % 4;
		struct packet packet = inward(flow);
		struct encap_frame encap;

		packet.tos = 0x48 | inner;
		encap = arriving(packet);
		encap = with_word(encap, encap.outer, 0x45b8U | outer);
		if (offloaded[outer][inner])
			expect_offloaded(encap, sent_in(flow, packet));
		else
			expect_passed(encap, PASS_UNUSUAL);
	}
}

ROW(tunnel_fits_its_packets_to_the_underlay, BOTH | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		struct packet packet = inward(flow);

		if (!(*each)->gre)
			continue;
		/* The LAN's own MTU would let more through. */
		stack_links(flow, *each, &bare);
		packet.payload =
			(uint16_t)(links[OTHER].mtu - tunnel_headers(*each) -
				   packet_headers(&packet));
		expect_encap_in(flow, packet);
		packet.payload++;
		expect_passed(arriving(packet), PASS_TOO_BIG);
	}
}

ROW(outer_id_changes_with_each_packet, UDP | ENCAP_ONLY | FULL)
{
	uint16_t ids[4];

	start_over(flow, &gre);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		const struct encap_frame sent =
			expect_encap_out(flow, outward(flow));

		ids[i] = get16(sent.frame.bytes + sent.outer + 4);
		for (size_t earlier = 0; earlier < i; earlier++)
			assert_int_not_equal(ids[i], ids[earlier]);
	}
}

static uint16_t source_port_for(const struct flow *flow, struct packet packet)
{
	const struct encap_frame sent = expect_encap_out(flow, packet);

	return get16(sent.frame.bytes + sent.udp);
}

ROW(automatic_source_port_follows_the_flow, BOTH | FULL_STATELESS)
{
	static const struct stack automatic = { "encap-sport auto", .gre = true,
						.fou = true,
						.auto_port = true };
	uint32_t changes = 0;
	uint16_t last = 0;

	start_over(flow, &automatic);
	for (int i = 0; i < 8; i++) {
		struct packet other = outward(flow);
		const uint16_t port = source_port_for(flow, other);

		/* Linux's default ip_local_port_range. */
		assert_in_range(port, 32768, 60999);
		other.payload += 100;
		other.id++;
		assert_int_equal(source_port_for(flow, other), port);
		changes += port != last;
		last = port;
		flow->outside.port = ++flow->inside.port;
	}
	assert_in_range(changes, 7, 8);
}

ROW(stateless_encaps_and_decaps_fragments, UDP | ENCAP_ONLY | FULL_STATELESS)
{
	start_over(flow, &keyed_fou);
	for (uint16_t n = 0; n < 2; n++) {
		expect_encap_out(flow, fragment_of(outward(flow), 24, n));
		expect_encap_in(flow, fragment_of(inward(flow), 24, n));
	}
}

/* What is no tunnel's is an ordinary packet for the router, and has no flow. */
static void expect_only_plain_gre(const struct flow *flow)
{
	static const uint16_t flags[] = { 0x8000, 0x4000, 0x2000, 0x1000,
					  0x0800, 0x0080, 0x0001, 0x0004 };
	const struct encap_frame good = arriving(inward(flow));
	const uint16_t own = get16(good.frame.bytes + good.gre);

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		expect_passed(with_word(good, good.gre, own ^ flags[i]),
			      PASS_NO_FLOW);
	expect_passed(with_word(good, good.gre + 2, ETH_P_TEB), PASS_NO_FLOW);
	expect_passed(with_word(good, good.gre + 2,
				flow->ipv6 ? ETH_P_IP : ETH_P_IPV6),
		      PASS_UNUSUAL);
	expect_passed(with_added(good, good.outer + 14, 1), PASS_NO_FLOW);
	expect_passed(with_added(good, good.outer + 18, 1), PASS_NO_FLOW);
	expect_passed(with_added(good, good.outer + 8, 1), PASS_NO_FLOW);
	if (!own)
		return;
	expect_passed(with_added(good, good.gre + 4, 1), PASS_NO_FLOW);
	expect_passed(with_added(good, good.gre + 6, 1), PASS_NO_FLOW);
}

static void expect_only_sound_outer_header(const struct flow *flow)
{
	const struct encap_frame good = arriving(inward(flow));
	struct encap_frame bad = good;

	bad.frame.bytes[good.outer + 11] ^= 1;
	expect_passed(bad, PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer + 6, MORE_FRAGMENTS),
		      PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer + 6, 1), PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer, 0x5500), PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer, 0x4600), PASS_UNUSUAL);
	expect_passed(with_added(good, good.outer + 2, 1), PASS_UNUSUAL);
	expect_passed(with_added(good, good.outer + 2, -1), PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer + 2, IP_HEADER), PASS_UNUSUAL);
	expect_passed(with_word(good, good.outer + 2, 0), PASS_UNUSUAL);
	bad = good;
	bad.frame.size--;
	expect_passed(bad, PASS_UNUSUAL);

	bad = good;
	frame_insert(&bad.frame, good.outer + IP_HEADER, 4);
	bad = with_word(bad, good.outer, 0x4600);
	expect_passed(with_added(bad, good.outer + 2, 4), PASS_UNUSUAL);
}

ROW(tunnel_takes_only_its_own_valid_packets, BOTH | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		if (!(*each)->gre)
			continue;
		stack_links(flow, &bare, *each);
		expect_encap_exchange(flow);
		expect_only_plain_gre(flow);
		expect_only_sound_outer_header(flow);
		expect_encap_exchange(flow);
	}
}

ROW(fou_takes_only_its_port_with_a_true_length_and_no_checksum, BOTH | FULL)
{
	struct encap_frame good;

	start_over(flow, &keyed_fou);
	good = arriving(inward(flow));
	expect_offloaded(with_added(good, good.udp, 1),
			 sent_in(flow, inward(flow)));
	expect_passed(with_word(good, good.udp + 2, FOU_PORT_OUT),
		      PASS_NO_FLOW);
	expect_passed(with_added(good, good.udp + 4, 1), PASS_NO_FLOW);
	expect_passed(with_added(good, good.udp + 4, -1), PASS_NO_FLOW);
	expect_passed(with_word(good, good.udp + 6, 0x1234), PASS_NO_FLOW);

	/* Nor is UDP to port 0 the same tunnel without UDP. */
	stack_links(flow, &bare, &keyed_gre);
	expect_passed(good, PASS_NO_FLOW);
	expect_passed(with_word(good, good.udp + 2, 0), PASS_NO_FLOW);
}

ROW(tunnel_takes_packets_only_from_its_underlay, BOTH | FULL)
{
	struct encap_frame forged;

	start_over(flow, &keyed_gre);
	forged = arriving(inward(flow));
	forged.port = links[LAN].ifindex;
	expect_passed(forged, PASS_NO_GATE);
	frame_address(&forged.frame, C1, R_LAN);
	expect_passed(forged, PASS_NO_GATE);
}

ROW(tunnel_follows_the_route_to_its_far_end, UDP | ENCAP_ONLY | FULL)
{
	start_over(flow, &gre);
	route_host(FAR_END, C3);
	time_advance(PAST_NEXTHOP);
	expect_passed(arriving(inward(flow)), PASS_NO_GATE);
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
	route_host(FAR_END, GUEST);
	time_advance(PAST_NEXTHOP);
	expect_encap_exchange(flow);
}

ROW(tunnel_to_an_unresolved_neighbour_is_left_to_tc, UDP | ENCAP_ONLY | FULL)
{
	start_over(flow, &gre);
	route_host(FAR_END, GUEST + 1);
	time_advance(PAST_NEXTHOP);
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
}

ROW(bound_tunnel_uses_only_its_device, UDP | ENCAP_ONLY | FULL)
{
	static const struct stack here = { "dev other", .gre = true,
					   .bound = &links[OTHER] };
	static const struct stack elsewhere = { "dev lan2", .gre = true,
						.bound = &links[LAN2] };

	start_over(flow, &here);
	stack_links(flow, &bare, &elsewhere);
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
	expect_passed(arriving(inward(flow)), PASS_NO_GATE);
}

ROW(tunnel_from_a_lan_address_over_a_wan_is_left_to_tc, UDP | ENCAP_ONLY | FULL)
{
	static const struct stack tunnel = { "gre", .gre = true };
	const struct xnat_link underlay = { .role = XNAT_WAN, .ethernet = 1 };
	const struct xnat_addr local = { .ifindex = links[LAN].ifindex,
					 .role = XNAT_LAN };
	const uint32_t ifindex = links[OTHER].ifindex;

	start_over(flow, &tunnel);
	must(map_write(&router.maps, MAP_LINKS, ifindex, &underlay));
	stack_links(flow, &bare, &tunnel);
	expect_encap_exchange(flow);

	must(map_write(&router.maps, MAP_ADDRS, htonl(links[OTHER].addr),
		       &local));
	stack_links(flow, &bare, &tunnel);
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
	expect_passed(arriving(inward(flow)), PASS_NO_GATE);
}
