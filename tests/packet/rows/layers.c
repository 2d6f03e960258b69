// SPDX-License-Identifier: GPL-2.0-only
/* Bridges, VLANs and PPPoE, and what holds for every kind of link. */
#include <linux/ppp_defs.h>

#include "datapath/clock.h"
#include "row.h"
#include "wrapped.h"

#define BOTH (UDP | UDP6 | LAYERED)
#define EVERY (EACH_PROTOCOL | EACH_PROTOCOL6 | LAYERED)
#define SENDER_END (2 * ETH_ALEN - 2)
#define RECEIVER_END (ETH_ALEN - 2)

/* The first exchange takes the leases, and the second uses them. */
static void expect_carried_over(const struct flow *flow,
				const struct stack *lan,
				const struct stack *wan)
{
	lay(flow, lan, wan);
	expect_wrapped_exchange(flow);
	expect_wrapped_exchange(flow);
}

static void expect_every_link_carried(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		expect_carried_over(flow, &bare, *each);
		expect_carried_over(flow, *each, &bare);
		expect_carried_over(flow, &tagged_bridge, *each);
	}
}

ROW(every_kind_of_link_is_carried, EVERY | FULL)
{
	expect_every_link_carried(flow);
}

ROW(every_kind_of_link_is_carried_when_stateless, TCP | BOTH | FULL_STATELESS)
{
	expect_every_link_carried(flow);
}

ROW(plain_ethernet_is_carried_alike_by_programs_for_layers,
    EACH_PROTOCOL | FULL)
{
	struct packet out, in;

	flow_start(flow);
	out = outward(flow);
	in = inward(flow);
	out.payload = in.payload = (uint16_t)(WAN_MTU - packet_headers(&out));
	expect_out(flow, out, CARRIED);
	expect_in(flow, in, CARRIED);
	out.payload++;
	expect_kept(out, WAY(PASS_TOO_BIG, UP_TOO_BIG, NONE));
}

ROW(mtu_counts_the_packet_and_not_its_wrapping, BOTH | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		struct packet packet = outward(flow);

		lay(flow, &tagged_bridge, *each);
		packet.payload = (uint16_t)(WAN_MTU - packet_headers(&packet));
		expect_wrapped_out(flow, packet);
		packet.payload++;
		expect_passed(arriving(packet), PASS_TOO_BIG);
	}
}

ROW(what_needs_tc_keeps_its_wrapping, TCP | TCP6 | LAYERED | FULL)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		struct packet expiring = inward(flow), other = expiring,
			      unfinished = expiring;

		lay(flow, &bare, *each);
		expiring.ttl = 1;
		other.from.port++;
		unfinished.filler = filler_for_checksum(
			unfinished, pseudo_header_sum(&unfinished));
		expect_passed(arriving(expiring), PASS_UNUSUAL);
		expect_passed(arriving(other), PASS_NO_FLOW);
		expect_passed(arriving(unfinished), PASS_UNFINISHED);
		expect_passed(arriving(flagged(inward(flow), FIN | ACK)),
			      PASS_UNUSUAL);
	}
}

static struct wrapped padded(struct packet packet)
{
	struct wrapped wrapped = arriving(packet);

	assert_in_range(wrapped.frame.size, 0, ETH_ZLEN - 1);
	frame_insert(&wrapped.frame, wrapped.frame.size,
		     ETH_ZLEN - wrapped.frame.size);
	return wrapped;
}

ROW(padding_is_never_sent_as_data, UDP | ECHO | LAYERED | FULL)
{
	struct packet out, in;

	flow_start(flow);
	out = outward(flow);
	in = inward(flow);
	out.payload = in.payload = 1;
	for (const struct stack *const *each = stacks; *each; each++) {
		if (stack_is_ethernet(*each))
			continue;
		lay(flow, &tagged_bridge, *each);
		expect_carried(padded(out), sent_out(flow, out));
		/* The far end may have wrapped the padding that it was sent. */
		in.trailer = 5;
		expect_wrapped_in(flow, in);
		in.trailer = 0;
		if (arriving(in).frame.size < ETH_ZLEN)
			expect_carried(padded(in), sent_in(flow, in));
	}
}

ROW(padding_stays_on_ethernet, UDP | LAYERED | FULL)
{
	struct packet packet, wanted;

	flow_start(flow);
	lay(flow, &bridge, &vlan);
	for (int out = 0; out < 2; out++) {
		packet = out ? outward(flow) : inward(flow);
		packet.payload = 1;
		wanted = out ? sent_out(flow, packet) : sent_in(flow, packet);
		packet.trailer = wanted.trailer =
			(uint16_t)(ETH_ZLEN - ETH_HLEN -
				   packet_length(&packet));
		expect_carried(arriving(packet), wanted);
		packet.trailer++;
		expect_passed(arriving(packet), PASS_UNUSUAL);
	}
}

/* With a lease and without. */
static void expect_only_its_own_mac(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		const bool by_hop = *each == &bare || *each == &bridge;

		lay(flow, &bare, *each);
		for (int leased = 0; leased < 2; leased++) {
			check_passed(__FILE__, __LINE__,
				     with_added(arriving(inward(flow)),
						leased ? 0 : RECEIVER_END, 1),
				     by_hop ? XNAT_PASS_UNUSUAL
					    : XNAT_PASS_NO_GATE);
			expect_wrapped_in(flow, inward(flow));
		}
	}
}

ROW(frame_for_another_mac_is_not_carried, BOTH | FULL)
{
	expect_only_its_own_mac(flow);
}

ROW(frame_for_another_mac_is_not_carried_when_stateless, BOTH | FULL_STATELESS)
{
	expect_only_its_own_mac(flow);
}

ROW(only_the_links_own_vlan_is_carried, BOTH | FULL)
{
	struct wrapped good, twice;
	struct packet untagged;

	flow_start(flow);
	expect_carried_over(flow, &bare, &vlan);
	good = twice = arriving(inward(flow));
	expect_carried(with_word(good, TAG_AT, vlan.tag ^ 0xf000),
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
	expect_carried_over(flow, &tagged_bridge, &vlan);
	forged = outward(flow);
	forged.link = WAN;
	expect_passed(arriving(forged), PASS_NOT_CARRIED);
	expect_wrapped_exchange(flow);
}

ROW(bridge_carries_only_for_stations_that_it_knows, BOTH | FULL)
{
	struct wrapped moved;

	flow_start(flow);
	expect_carried_over(flow, &tagged_bridge, &bare);
	expect_passed(with_added(arriving(outward(flow)), SENDER_END, 1),
		      PASS_NO_GATE);
	expect_carried_over(flow, &bridge, &bare);
	expect_passed(with_added(arriving(outward(flow)), SENDER_END, 1),
		      PASS_NOT_CARRIED);
	moved = arriving(outward(flow));
	moved.port = links[OTHER].ifindex;
	expect_passed(moved, PASS_NOT_CARRIED);

	/* At once, whatever is left of the leases. */
	layers_forget();
	expect_passed(arriving(outward(flow)), PASS_NOT_CARRIED);
	expect_passed(arriving(inward(flow)), PASS_NO_WAY);
}

static void expect_only_session_data(const struct flow *flow)
{
	const struct wrapped good = arriving(inward(flow));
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

ROW(pppoe_carries_only_its_sessions_data, BOTH | FULL)
{
	flow_start(flow);
	expect_carried_over(flow, &bare, &pppoe);
	expect_only_session_data(flow);
	expect_carried_over(flow, &bare, &vlan_pppoe);
	expect_only_session_data(flow);
	expect_passed(with_added(arriving(inward(flow)), TAG_AT, -1),
		      PASS_NO_GATE);
}

ROW(pppoe_follows_a_new_session, UDP | LAYERED | FULL)
{
	static const struct stack redialled = { "redialled",
						.session = 0xfffe };
	struct wrapped old;

	flow_start(flow);
	expect_carried_over(flow, &bare, &pppoe);
	old = arriving(inward(flow));
	layers_forget();
	expect_passed(arriving(outward(flow)), PASS_NO_WAY);
	expect_carried_over(flow, &bare, &redialled);
	expect_passed(old, PASS_NO_GATE);
}

static void watch_for(int seconds)
{
	const uint64_t until =
		(uint64_t)((int64_t)clock_seconds() + seconds) * 1000000000U;

	router.config.monitor_valid_until =
		(uint32_t)(until >> XNAT_TICK_SHIFT);
	router_publish();
	leases_revoke();
}

static void expect_heartbeat_needed(struct flow *flow)
{
	flow_start(flow);
	for (const struct stack *const *each = stacks; *each; each++) {
		lay(flow, &bare, *each);
		watch_for(-1);
		if (*each != &bare) {
			expect_passed(arriving(outward(flow)), PASS_TC_EGRESS);
			expect_passed(arriving(inward(flow)), PASS_TC_EGRESS);
			watch_for(15);
		}
		expect_wrapped_exchange(flow);
	}
}

ROW(layers_are_left_to_tc_without_the_monitor, UDP | LAYERED | FULL)
{
	expect_heartbeat_needed(flow);
}

ROW(layers_are_left_to_tc_without_the_monitor_when_stateless,
    UDP | LAYERED | FULL_STATELESS)
{
	expect_heartbeat_needed(flow);
}

ROW(link_whose_tags_may_be_stripped_is_left_to_tc, UDP | UDP6 | FULL)
{
	flow_start(flow);
	router.links[WAN].xdp_ingress = XNAT_RX_NONE;
	router_publish();
	time_advance(PAST_LEASE);
	expect_in(flow, inward(flow), WAY(PASS_NO_GATE, BY_TC, NONE));
	expect_in(flow, inward(flow), WAY(PASS_TC_EGRESS, BY_TC, NONE));
	expect_out(flow, outward(flow), CARRIED);
}

ROW(deny_in_drops_junk_inside_any_wrapping, UDP | LAYERED | WITH(FULL_STRICT))
{
	struct packet junk;

	flow_start(flow);
	junk = inward(flow);
	junk.from.port++;
	for (const struct stack *const *each = stacks; *each; each++) {
		struct wrapped wrapped;
		struct trip trip;

		expect_carried_over(flow, &bare, *each);
		wrapped = arriving(junk);
		travel_to_xdp(&trip, &wrapped.frame, wrapped.port);
		assert_true(hook_did(&trip, XNAT_DROP_DENIED,
				     packet_length(&junk), DROPPED,
				     &wrapped.frame));
	}
}
