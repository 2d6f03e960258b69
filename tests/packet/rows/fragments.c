// SPDX-License-Identifier: GPL-2.0-only
/* Fragments, in any order (RFC 4787 REQ-14). */
#include "replay.h"
#include "row.h"

#define PIECE 1376
#define PIECE6 1352
#define PIECES 3
#define REPLAY_MS 2000

#define HELD OUTCOMES(PASS_UNUSUAL, FRAGMENT_HELD, NONE)
/* To XDP, a fragment header is a protocol that no flow has. */
#define OFFLOADED6 OUTCOMES(PASS_NO_FLOW, BY_TC, NONE)

/* A datagram as it is sent, and as it must arrive. */
struct datagram {
	struct packet sent, wanted;
	bool id_is_open; /* for xnat to choose, at the next piece */
};

static struct packet large(struct packet packet)
{
	packet.payload = MAX_PAYLOAD;
	return packet;
}

static struct datagram going_out(const struct flow *flow)
{
	const struct packet sent = large(outward(flow));

	return (struct datagram){ sent, sent_out(flow, sent),
				  flow->outside.addr != flow->inside.addr };
}

static struct datagram coming_in(const struct flow *flow)
{
	const struct packet sent = large(inward(flow));

	return (struct datagram){ sent, sent_in(flow, sent), false };
}

static uint16_t piece_size(const struct datagram *datagram)
{
	return datagram->sent.ipv6 ? PIECE6 : PIECE;
}

static struct packet piece(const struct datagram *datagram, uint16_t n)
{
	return fragment_of(datagram->sent, piece_size(datagram), n);
}

static void expect_piece(struct datagram *datagram, uint16_t n,
			 struct hook_outcomes hooks)
{
	struct packet packet = piece(datagram, n);
	struct trace trace;

	inject(&trace, &packet);
	if (datagram->id_is_open)
		datagram->wanted.id = get16(trace.frame.bytes + ETH_HLEN + 4);
	datagram->id_is_open = false;
	packet = fragment_of(datagram->wanted, piece_size(datagram), n);
	trace_check(&trace, hooks, SENT, &packet);
}

static void expect_in_order(struct datagram datagram,
			    struct hook_outcomes hooks)
{
	for (uint16_t n = 0; n < PIECES; n++)
		expect_piece(&datagram, n, hooks);
}

static void expect_held(const struct datagram *datagram, uint16_t n)
{
	expect(piece(datagram, n), HELD, STOLEN, datagram->sent);
}

/* The first piece comes, and the first `count` are fed in again. */
static void expect_replay(struct datagram datagram, uint16_t count,
			  struct hook_outcomes hooks)
{
	struct frame got, wanted;
	struct hook_outcomes first =
		OUTCOMES(PASS_UNUSUAL, FRAGMENT_REPLAYED, NONE);

	if (datagram.sent.ipv6)
		first.xdp = XNAT_PASS_NO_FLOW;
	expect(piece(&datagram, 0), first, STOLEN, datagram.sent);
	for (uint16_t n = 0; n < count; n++) {
		const struct packet packet = piece(&datagram, n);

		frame_arriving(&wanted, &packet);
		assert_true(replay_take(&got, REPLAY_MS));
		assert_true(frames_match(&got, &wanted));
		expect_piece(&datagram, n, hooks);
	}
	assert_false(replay_take(&got, 0));
}

static void expect_reversed(struct datagram datagram,
			    struct hook_outcomes hooks)
{
	for (uint16_t n = PIECES - 1; n; n--)
		expect_held(&datagram, n);
	expect_replay(datagram, PIECES, hooks);
}

ROW(fragments_in_order_are_offloaded, EACH_PROTOCOL)
{
	flow_establish_moved(flow);
	expect_in_order(going_out(flow), OFFLOADED_BY_TC);
	expect_in_order(coming_in(flow), OFFLOADED_BY_TC);
}

ROW(fragments_in_reverse_wait_for_the_first, EACH_PROTOCOL)
{
	flow_establish_moved(flow);
	expect_reversed(going_out(flow), OFFLOADED_BY_TC);
	expect_reversed(coming_in(flow), OFFLOADED_BY_TC);
}

ROW(fragments_without_ports_are_offloaded, PORTLESS)
{
	flow_establish(flow);
	expect_in_order(going_out(flow), OFFLOADED_BY_TC);
	expect_reversed(coming_in(flow), OFFLOADED_BY_TC);
}

/* The first fragment opens the flow, and conntrack needs the others too. */
ROW(fragments_of_a_first_datagram_all_go_through_the_kernel, UDP | ECHO)
{
	struct datagram first = going_out(flow);

	expect_piece(&first, 0, UNUSUAL_NO_FLOW(BY_KERNEL));
	expect_piece(&first, 1, UNUSUAL_VIA_KERNEL);
	expect_piece(&first, 2, UNUSUAL_VIA_KERNEL);
	expect_reversed(coming_in(flow), UNUSUAL_VIA_KERNEL);
	expect_exchange(flow, OFFLOADED);
}

ROW(fragments_are_translated_at_egress_alone, UDP)
{
	*flow = flow_between(flow->protocol, GUEST, 40000, S1);
	expect_in_order(going_out(flow), AT_EGRESS(BY_KERNEL));
}

ROW(fragments_reach_a_forward, UDP | WITH(RULES))
{
	struct datagram first;

	flow->inside = (struct endpoint){ C2, 80 };
	flow->outside.port = 8080;
	first = coming_in(flow);
	expect_piece(&first, 0, OUTCOMES(PASS_UNUSUAL, UP_ADMITTED, BY_KERNEL));
	expect_piece(&first, 1, UNUSUAL_VIA_KERNEL);
	expect_piece(&first, 2, UNUSUAL_VIA_KERNEL);
}

ROW(duplicate_fragments_keep_their_datagrams_id, UDP)
{
	static const uint16_t order[] = { 0, 0, 2, 2, 0, 1 };
	struct datagram datagram;

	flow_establish_moved(flow);
	datagram = going_out(flow);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		expect_piece(&datagram, order[i], OFFLOADED_BY_TC);
}

/* RFC 7857 section 10. */
ROW(datagrams_of_two_hosts_with_one_id_do_not_mix, UDP)
{
	struct flow other = flow_between(flow->protocol, C3, 40001, S1);
	struct datagram ours = going_out(flow), theirs = going_out(&other);

	flow_establish(flow);
	flow_establish(&other);
	for (uint16_t n = 0; n < PIECES; n++) {
		expect_piece(&ours, n, OFFLOADED_BY_TC);
		expect_piece(&theirs, n, OFFLOADED_BY_TC);
	}
	assert_int_not_equal(ours.wanted.id, theirs.wanted.id);
}

ROW(id_that_comes_again_does_not_follow_the_last_datagram, UDP)
{
	const struct flow other = flow_between(flow->protocol, C3, 40001, S1);

	flow_establish(flow);
	flow_establish(&other);
	expect_in_order(coming_in(flow), OFFLOADED_BY_TC);
	expect_reversed(coming_in(&other), OFFLOADED_BY_TC);
}

ROW(id_that_comes_again_after_any_order_starts_afresh, UDP)
{
	const struct flow other = flow_between(flow->protocol, C3, 40001, S1);
	struct datagram first = coming_in(flow), second = coming_in(&other);

	flow_establish(flow);
	flow_establish(&other);
	expect_piece(&first, 0, OFFLOADED_BY_TC);
	expect_piece(&first, 2, OFFLOADED_BY_TC);
	expect_piece(&first, 1, OFFLOADED_BY_TC);
	expect_held(&second, 1);
	expect_replay(second, 2, OFFLOADED_BY_TC);
	expect_piece(&second, 2, OFFLOADED_BY_TC);
}

ROW(id_of_an_unfinished_datagram_takes_no_other_past_the_firewall, UDP)
{
	const struct flow banned = flow_toward(flow, S1, 444);
	struct datagram begun = going_out(flow);
	const struct datagram other = going_out(&banned);

	flow_establish(flow);
	flow_open(&banned);
	time_advance(4 * SECONDS);
	env.firewall_refuses = true;
	expect_piece(&begun, 0, OFFLOADED_BY_TC);
	for (uint16_t n = 0; n < PIECES; n++)
		expect_to_stack(piece(&other, n),
				OUTCOMES(PASS_UNUSUAL, UP_NOT_CARRIED, NONE));
}

ROW(early_fragment_waits_ten_seconds, UDP)
{
	struct datagram datagram = coming_in(flow);

	flow_establish(flow);
	expect_held(&datagram, 1);
	time_advance(9 * SECONDS);
	expect_exchange(flow, PROBING);
	expect_replay(datagram, 2, OFFLOADED_BY_TC);

	datagram.sent.id = ++datagram.wanted.id;
	expect_held(&datagram, 1);
	time_advance(11 * SECONDS);
	expect_piece(&datagram, 0, OFFLOADED_BY_TC);
}

/* REQ-14a. */
ROW(fragment_flood_costs_only_fragments_that_wait, UDP)
{
	const uint32_t room = map_size(router.maps.fd[MAP_HELD_FRAGMENTS]);
	struct datagram early = coming_in(flow), begun = going_out(flow);
	struct packet junk = piece(&early, 1);
	struct trace trace;

	flow_establish(flow);
	expect_held(&early, 1);
	expect_piece(&begun, 0, OFFLOADED_BY_TC);
	junk.from.addr = S2;
	for (junk.id = 1; junk.id <= 2 * room; junk.id++) {
		inject(&trace, &junk);
		assert_int_equal(trace.verdict, STOLEN);
		assert_int_equal(
			trace.counted.outcome[XNAT_DROP_FRAGMENT].packets,
			junk.id >= room);
	}
	expect_piece(&begun, 1, OFFLOADED_BY_TC);
	/* What took the early piece's place is not fed in as its own. */
	expect_replay(early, 1, OFFLOADED_BY_TC);
	expect_exchange(flow, OFFLOADED);
}

ROW(fragments_of_a_routed_flow_are_not_rewritten, UDP | NO_NAT)
{
	flow_establish(flow);
	expect_in_order(going_out(flow), OFFLOADED_BY_TC);
	expect_reversed(coming_in(flow), OFFLOADED_BY_TC);
}

ROW(ipv6_fragments_follow_their_flow, UDP6 | ECHO6 | FULL)
{
	flow_establish(flow);
	expect_in_order(going_out(flow), OFFLOADED6);
	expect_in_order(coming_in(flow), OFFLOADED6);
}

ROW(ipv6_fragments_wait_for_their_first, UDP6 | FULL)
{
	const struct datagram datagram = coming_in(flow);

	flow_establish(flow);
	expect(piece(&datagram, 1), OUTCOMES(PASS_NO_FLOW, FRAGMENT_HELD, NONE),
	       STOLEN, datagram.sent);
	expect_replay(datagram, 2, OFFLOADED6);
}

ROW(ipv6_fragments_of_a_new_flow_are_the_firewalls, UDP6 | FULL)
{
	const struct datagram datagram = coming_in(flow);

	env.firewall_refuses = true;
	for (uint16_t n = 0; n < PIECES; n++)
		expect_to_stack(piece(&datagram, n), NO_FLOW(NONE));
	assert_int_equal(flows_used(), 0);
}

ROW(stateless_offloads_ipv6_fragments_in_any_order, UDP6 | FULL_STATELESS)
{
	struct datagram datagram = going_out(flow);

	flow_start(flow);
	for (uint16_t n = PIECES; n--;)
		expect_piece(&datagram, n,
			     OUTCOMES(PASS_NEXT_HOP, BY_TC, NONE));
}

/* The other pieces are clones, which a link with no carrier does not show. */
ROW(packet_without_df_is_split_and_ends_as_its_last_piece,
    UDP | ENCAP_ONLY | FULL)
{
	struct packet packet = outward(flow);

	flow_start(flow);
	packet.payload = 3000;
	packet.fragment = 0;
	expect(packet, OUTCOMES(PASS_TOO_BIG, BY_TC, NONE), SENT,
	       fragment_of(sent_out(flow, packet), PIECE, 2));
}
