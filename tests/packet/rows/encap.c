// SPDX-License-Identifier: GPL-2.0-only
/* Bridges, VLANs and PPPoE, and what holds for every kind of link. */
#include <linux/ppp_defs.h>

#include "datapath/clock.h"
#include "encap.h"
#include "row.h"

#define BOTH (UDP | UDP6 | ENCAP_ONLY)
#define EVERY (EACH_PROTOCOL | EACH_PROTOCOL6 | ENCAP_ONLY)
#define SENDER_END (2 * ETH_ALEN - 2)
#define RECEIVER_END (ETH_ALEN - 2)

/* The first exchange caches the next hops, and the second uses them. */
static void expect_offloaded_over(const struct flow *flow,
				  const struct stack *lan,
				  const struct stack *wan)
{
	stack_links(flow, lan, wan);
	expect_encap_exchange(flow);
	expect_encap_exchange(flow);
}

static void expect_every_link_offloaded(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		expect_offloaded_over(flow, &bare, *each);
		expect_offloaded_over(flow, *each, &bare);
		expect_offloaded_over(flow, &tagged_bridge, *each);
	}
}

ROW(every_kind_of_link_is_offloaded, EVERY | FULL)
{
	expect_every_link_offloaded(flow);
}

ROW(every_kind_of_link_is_offloaded_when_stateless, TCP | BOTH | FULL_STATELESS)
{
	expect_every_link_offloaded(flow);
}

ROW(plain_ethernet_is_offloaded_alike_by_xdp_encap, EACH_PROTOCOL | FULL)
{
	struct packet out, in;

	flow_start(flow);
	out = outward(flow);
	in = inward(flow);
	out.payload = in.payload = (uint16_t)(WAN_MTU - packet_headers(&out));
	expect_out(flow, out, OFFLOADED);
	expect_in(flow, in, OFFLOADED);
	out.payload++;
	expect_to_stack(out, OUTCOMES(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(mtu_counts_the_packet_and_not_its_encap, BOTH | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		struct packet packet = outward(flow);

		stack_links(flow, &tagged_bridge, *each);
		packet.payload = (uint16_t)(WAN_MTU - packet_headers(&packet));
		expect_encap_out(flow, packet);
		packet.payload++;
		expect_passed(arriving(packet), PASS_TOO_BIG);
	}
}

ROW(what_needs_tc_keeps_its_encap, TCP | TCP6 | ENCAP_ONLY | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		struct packet expiring = inward(flow), other = expiring,
			      unfinished = expiring;

		stack_links(flow, &bare, *each);
		expiring.ttl = 1;
		other.from.port++;
		unfinished.filler = filler_for_checksum(
			unfinished, pseudo_header_sum(&unfinished));
		expect_passed(arriving(expiring), PASS_UNUSUAL);
		expect_passed(arriving(other), PASS_NO_FLOW);
		expect_passed(arriving(unfinished), PASS_UNFINISHED);
		expect_passed(arriving(flagged(inward(flow), RST | ACK)),
			      PASS_UNUSUAL);
	}
}

static struct encap_frame padded(struct packet packet)
{
	struct encap_frame encap = arriving(packet);

	assert_in_range(encap.frame.size, 0, ETH_ZLEN - 1);
	frame_insert(&encap.frame, encap.frame.size,
		     ETH_ZLEN - encap.frame.size);
	return encap;
}

ROW(padding_is_never_sent_as_data, UDP | ECHO | ENCAP_ONLY | FULL)
{
	struct packet out, in;

	flow_start(flow);
	out = outward(flow);
	in = inward(flow);
	out.payload = in.payload = 1;
	for (const struct stack *const *each = stacks; *each; each++) {
		if (stack_is_ethernet(*each))
			continue;
		stack_links(flow, &tagged_bridge, *each);
		expect_offloaded(padded(out), sent_out(flow, out));
		/* The far end may have encapsulated the padding that it was sent. */
		in.trailer = 5;
		expect_encap_in(flow, in);
		in.trailer = 0;
		if (arriving(in).frame.size < ETH_ZLEN)
			expect_offloaded(padded(in), sent_in(flow, in));
	}
}

ROW(padding_stays_on_ethernet, UDP | ENCAP_ONLY | FULL)
{
	struct packet packet, wanted;

	flow_start(flow);
	stack_links(flow, &bridge, &vlan);
	for (int out = 0; out < 2; out++) {
		packet = out ? outward(flow) : inward(flow);
		packet.payload = 1;
		wanted = out ? sent_out(flow, packet) : sent_in(flow, packet);
		packet.trailer = wanted.trailer =
			(uint16_t)(ETH_ZLEN - ETH_HLEN -
				   packet_length(&packet));
		expect_offloaded(arriving(packet), wanted);
		packet.trailer++;
		expect_passed(arriving(packet), PASS_UNUSUAL);
	}
}

/* With a cached next hop and without. */
static void expect_only_its_own_mac(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		const bool by_nexthop = *each == &bare || *each == &bridge;

		stack_links(flow, &bare, *each);
		for (int cached = 0; cached < 2; cached++) {
			check_passed(__FILE__, __LINE__,
				     with_added(arriving(inward(flow)),
						cached ? 0 : RECEIVER_END, 1),
				     by_nexthop ? XNAT_PASS_UNUSUAL
						: XNAT_PASS_NO_GATE);
			expect_encap_in(flow, inward(flow));
		}
	}
}

ROW(frame_for_another_mac_is_not_offloaded, BOTH | FULL)
{
	expect_only_its_own_mac(flow);
}

ROW(frame_for_another_mac_is_not_offloaded_when_stateless,
    BOTH | FULL_STATELESS)
{
	expect_only_its_own_mac(flow);
}

ROW(only_the_links_own_vlan_is_offloaded, BOTH | FULL)
{
	struct encap_frame good, twice;
	struct packet untagged;

	flow_start(flow);
	expect_offloaded_over(flow, &bare, &vlan);
	good = twice = arriving(inward(flow));
	expect_offloaded(with_word(good, TAG_AT, vlan.tag ^ 0xf000),
			 sent_in(flow, inward(flow)));
	expect_passed(with_word(good, TAG_AT, 200), PASS_NO_GATE);
	expect_passed(with_word(good, TAG_AT, vlan.tag ^ 0x800), PASS_NO_GATE);
	expect_passed(with_word(good, TAG_AT, 0xa000), PASS_UNUSUAL);
	expect_passed(with_word(good, TAG_AT - 2, ETH_P_8021AD), PASS_UNUSUAL);
	expect_passed(with_word(good, TAG_AT + 2, ETH_P_ARP), PASS_UNUSUAL);
	frame_insert(&twice.frame, TAG_AT - 2, 4);
	memcpy(twice.frame.bytes, good.frame.bytes, TAG_AT + 2);
	expect_passed(twice, PASS_UNUSUAL);

	good.port = links[LAN2].ifindex;
	expect_passed(good, PASS_NO_GATE);
	untagged = inward(flow);
	frame_arriving(&good.frame, &untagged);
	good.port = trunk.ifindex;
	expect_passed(good, PASS_NOT_CARRIED);
}

ROW(wan_cannot_send_as_the_lan_of_its_trunk, BOTH | FULL)
{
	struct packet forged;

	flow_start(flow);
	expect_offloaded_over(flow, &tagged_bridge, &vlan);
	forged = outward(flow);
	forged.link = WAN;
	expect_passed(arriving(forged), PASS_NOT_CARRIED);
	expect_encap_exchange(flow);
}

ROW(bridge_offloads_only_for_hosts_in_its_fdb, BOTH | FULL)
{
	struct encap_frame moved;

	flow_start(flow);
	expect_offloaded_over(flow, &tagged_bridge, &bare);
	expect_passed(with_added(arriving(outward(flow)), SENDER_END, 1),
		      PASS_NO_GATE);
	expect_offloaded_over(flow, &bridge, &bare);
	expect_passed(with_added(arriving(outward(flow)), SENDER_END, 1),
		      PASS_NOT_CARRIED);
	moved = arriving(outward(flow));
	moved.port = links[OTHER].ifindex;
	expect_passed(moved, PASS_NOT_CARRIED);

	/* At once, whatever is left of the cached next hops. */
	encap_maps_clear();
	expect_passed(arriving(outward(flow)), PASS_NOT_CARRIED);
	expect_passed(arriving(inward(flow)), PASS_NO_WAY);
}

static void expect_only_session_data(const struct flow *flow)
{
	const struct encap_frame good = arriving(inward(flow));
	const uint32_t at = good.pppoe;

	expect_passed(with_added(good, at + 2, 1), PASS_NO_GATE);
	expect_passed(with_added(good, SENDER_END, 1), PASS_NO_GATE);
	expect_passed(with_word(good, at + 2, 0), PASS_UNUSUAL);
	expect_passed(with_word(good, at - 2, ETH_P_PPP_DISC), PASS_UNUSUAL);
	expect_passed(with_word(good, at, 0x11a7), PASS_UNUSUAL);
	expect_passed(with_word(good, at, 0x2100), PASS_UNUSUAL);
	expect_passed(with_word(good, at + 6, PPP_LCP), PASS_UNUSUAL);
	expect_passed(with_word(good, at + 6, PPP_IPCP), PASS_UNUSUAL);
	expect_passed(with_word(good, at + 6, flow->ipv6 ? PPP_IP : PPP_IPV6),
		      PASS_UNUSUAL);
	expect_passed(with_added(good, at + 4, 1), PASS_UNUSUAL);
	expect_passed(with_added(good, at + 4, -1), PASS_UNUSUAL);
	for (uint32_t length = 0; length <= 2; length++)
		expect_passed(with_word(good, at + 4, length), PASS_UNUSUAL);
	expect_passed(with_word(good, at + 4, UINT16_MAX), PASS_UNUSUAL);
}

ROW(pppoe_offloads_only_its_sessions_data, BOTH | FULL)
{
	flow_start(flow);
	expect_offloaded_over(flow, &bare, &pppoe);
	expect_only_session_data(flow);
	expect_offloaded_over(flow, &bare, &vlan_pppoe);
	expect_only_session_data(flow);
	expect_passed(with_added(arriving(inward(flow)), TAG_AT, -1),
		      PASS_NO_GATE);
}

ROW(pppoe_follows_a_new_session, UDP | ENCAP_ONLY | FULL)
{
	static const struct stack redialled = { "redialled",
						.session = 0xfffe };
	struct encap_frame old;

	flow_start(flow);
	expect_offloaded_over(flow, &bare, &pppoe);
	old = arriving(inward(flow));
	encap_maps_clear();
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
	expect_offloaded_over(flow, &bare, &redialled);
	expect_passed(old, PASS_NO_GATE);
}

static void set_heartbeat(int seconds)
{
	const uint64_t until =
		(uint64_t)((int64_t)clock_seconds() + seconds) * 1000000000U;

	router.config.monitor_valid_until =
		(uint32_t)(until >> XNAT_TICK_SHIFT);
	router_publish();
	nexthops_expire();
}

static void expect_heartbeat_needed(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		stack_links(flow, &bare, *each);
		set_heartbeat(-1);
		if (*each != &bare) {
			expect_passed(arriving(outward(flow)), PASS_TC_EGRESS);
			expect_passed(arriving(inward(flow)), PASS_TC_EGRESS);
			set_heartbeat(15);
		}
		expect_encap_exchange(flow);
	}
}

ROW(stacked_links_are_left_to_tc_without_the_monitor, UDP | ENCAP_ONLY | FULL)
{
	expect_heartbeat_needed(flow);
}

ROW(stacked_links_are_left_to_tc_without_the_monitor_when_stateless,
    UDP | ENCAP_ONLY | FULL_STATELESS)
{
	expect_heartbeat_needed(flow);
}

ROW(link_whose_tags_may_be_stripped_is_left_to_tc, UDP | UDP6 | FULL)
{
	flow_start(flow);
	router.links[WAN].xdp_ingress = XNAT_RX_NONE;
	router_publish();
	time_advance(PAST_NEXTHOP);
	expect_in(flow, inward(flow), OUTCOMES(PASS_NO_GATE, BY_TC, NONE));
	expect_in(flow, inward(flow), OUTCOMES(PASS_TC_EGRESS, BY_TC, NONE));
	expect_out(flow, outward(flow), OFFLOADED);
}

ROW(deny_in_drops_junk_inside_any_encap, UDP | ENCAP_ONLY | WITH(FULL_STRICT))
{
	struct packet junk;

	flow_start(flow);
	junk = inward(flow);
	junk.from.port++;
	for (const struct stack *const *each = stacks; *each; each++) {
		struct encap_frame encap;
		struct trace trace;

		expect_offloaded_over(flow, &bare, *each);
		encap = arriving(junk);
		inject_at_xdp(&trace, &encap.frame, encap.port);
		assert_true(hook_did(&trace, XNAT_DROP_DENIED,
				     packet_length(&junk), DROPPED,
				     &encap.frame));
	}
}
