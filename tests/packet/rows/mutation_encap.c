// SPDX-License-Identifier: GPL-2.0-only
/*
 * Broken frames in every encapsulation, and broken IPv6. Each is left untouched
 * or offloaded rightly, and the flow that it was made from goes on as it was.
 */
#include "encap.h"
#include "mutate.h"
#include "replay.h"
#include "rng.h"
#include "row.h"

#define DEFAULT_STEPS 2000
#define ROUND 25

static void fail_test(const struct frame *mutant, const char *why)
{
	frame_print("mutant", mutant, 0);
	fail_msg("%s, at packet %u, with %s inside and %s outside", why,
		 env.packets, stack_of(LAN)->name, stack_of(WAN)->name);
}

/* The bits of a byte of the encapsulation that have no say in where it belongs. */
static uint8_t free_bits(const struct encap_frame *good,
			 const struct stack *stack, uint32_t at)
{
	/* TOS, id, the flags before MF, TTL, and the checksum. */
	static const uint8_t outer[IP_HEADER] = { 0,	0xff, 0,    0,
						  0xff, 0xff, 0xc0, 0,
						  0xff, 0,    0xff, 0xff };

	if (at - ETH_ALEN < ETH_ALEN)
		return stack->bridged || stack->session ? 0 : 0xff;
	if (stack->tag && at == TAG_AT)
		return 0xf0;
	if (good->outer && at - good->outer < IP_HEADER)
		return outer[at - good->outer];
	return good->udp && at - good->udp < 2 ? 0xff : 0;
}

static bool encap_is_valid(const struct encap_frame *good,
			   const struct frame *mutant,
			   const struct stack *stack)
{
	const uint8_t *outer = mutant->bytes + good->outer;
	const uint8_t ecn = outer[1] & ECN_FIELD;

	for (uint32_t at = 0; at < good->inner; at++)
		if ((mutant->bytes[at] ^ good->frame.bytes[at]) &
		    ~free_bits(good, stack, at))
			return false;
	return mutant->size == good->frame.size &&
	       (!good->outer ||
		(sum(0, outer, IP_HEADER) == 0xffff && ecn == NOT_ECT));
}

static void mutate_encap(struct encap_frame *mutant)
{
	uint8_t *bytes = mutant->frame.bytes;

	if (one_in(10)) {
		mutant->frame.size =
			ETH_HLEN + rng_below(mutant->frame.size - ETH_HLEN);
		return;
	}
	for (uint32_t left = 1 + rng_below(2); left; left--) {
		uint8_t *at = bytes + rng_below(mutant->inner);

		*at ^= one_in(4) ? rng_below(256) : 1U << rng_below(8);
	}
	if (mutant->outer && !one_in(4))
		ip_set_checksum(bytes + mutant->outer, IP_HEADER);
}

static bool header_is_valid(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;

	if (ETH_HLEN + ip_length(ip) > frame->size)
		return false;
	if (frame_is_ipv6(frame))
		return ip[0] >> 4 == 6 && ip[7] > 1;
	return ip[0] == 0x45 && ip[8] > 1 && sum(0, ip, IP_HEADER) == 0xffff;
}

/* For TCP and UDP with no options before them. */
static bool is_of_flow(const struct frame *frame, const struct packet *packet)
{
	const uint32_t protocol = ETH_HLEN + (packet->ipv6 ? 6 : 9);
	const uint32_t tuple = ETH_HLEN + (packet->ipv6 ? 8 : 12);
	struct frame good;

	frame_build(&good, packet);
	return frame->bytes[protocol] == good.bytes[protocol] &&
	       memcmp(frame->bytes + tuple, good.bytes + tuple,
		      packet->ipv6 ? 36 : 12) == 0;
}

static uint16_t transport_sum(const uint8_t *ip)
{
	return sum(0, ip + 12, ip_length(ip) - 12);
}

/* Leaves the checksum as right or as wrong as it was. */
static void translate(struct frame *frame, const struct packet *to)
{
	uint8_t *ip = frame->bytes + ETH_HLEN;
	uint8_t *checksum = ip + IP_HEADER + (ip[9] == IPPROTO_TCP ? 16 : 6);
	const uint16_t before = transport_sum(ip);
	uint8_t excess[2];

	put32(ip + 12, to->from.addr);
	put32(ip + 16, to->to.addr);
	put16(ip + IP_HEADER, to->from.port);
	put16(ip + IP_HEADER + 2, to->to.port);
	ip_set_checksum(ip, IP_HEADER);
	if (ip[9] == IPPROTO_UDP && !get16(checksum))
		return;
	put16(checksum, 0);
	put16(excess, (uint16_t)~transport_sum(ip));
	put16(checksum, sum(before, excess, sizeof(excess)));
	if (ip[9] == IPPROTO_TCP && get16(checksum) == 0xffff)
		put16(checksum, 0);
}

/* Whether `got` is `plain` sent on, but for padding, which has rows of its own. */
static bool is_sent_correctly(const struct frame *got, struct frame plain,
			      const struct packet *sent)
{
	struct frame trimmed = *got;
	struct encap_frame wanted;

	frame_forward(&plain);
	if (!router.settings.stateless && !sent->ipv6)
		translate(&plain, sent);
	encap_leaving(&wanted, &plain, got);
	if (!wanted.outer && !wanted.pppoe && got->size > wanted.frame.size)
		trimmed.size = wanted.frame.size;
	return frames_match(&trimmed, &wanted.frame);
}

/* Returns whether XDP offloaded the mutant. */
static bool try_encap_mutant(const struct flow *flow)
{
	const bool out = one_in(2), inside = one_in(2);
	const struct packet packet = out ? outward(flow) : inward(flow);
	const struct packet sent =
		out ? sent_out(flow, packet) : sent_in(flow, packet);
	struct encap_frame good, mutant;
	struct frame plain;
	struct trace trace;

	frame_arriving(&plain, &packet);
	if (inside)
		mutate(&plain);
	encap_arriving(&good, &plain, packet.link);
	mutant = good;
	if (!inside)
		mutate_encap(&mutant);
	inject_at_xdp(&trace, &mutant.frame, mutant.port);
	if (trace.verdict == PASSED)
		return false;
	if (!encap_is_valid(&good, &mutant.frame, stack_of(packet.link)) ||
	    !header_is_valid(&plain))
		fail_test(&mutant.frame, "a broken frame was not passed up");
	if (!router.settings.stateless && !is_of_flow(&plain, &packet))
		fail_test(&mutant.frame,
			  "another packet was taken for the flow's");
	if (trace.verdict != SENT ||
	    !is_sent_correctly(&trace.frame, plain, &sent))
		fail_test(&mutant.frame, "a frame was offloaded wrongly");
	return true;
}

static void try_every_encap(struct flow *flow)
{
	const uint32_t steps = rng_start(DEFAULT_STEPS);
	const struct stack *const *next = stacks;
	uint32_t offloaded = 0;

	/* So that no mutant becomes a packet of the rival for its port. */
	flow->remote.port = 8443;
	flow_start(flow);
	for (uint32_t step = 0; step < steps; step++) {
		if (step % ROUND == 0) {
			stack_links(flow, one_in(2) ? &tagged_bridge : &bare,
				    *next);
			next = next[1] ? next + 1 : stacks;
		}
		offloaded += try_encap_mutant(flow);
		if (step % ROUND == ROUND - 1)
			expect_encap_exchange(flow);
	}
	/* It would prove little if all had been offloaded, or none. */
	assert_in_range(offloaded, steps / 20, steps - steps / 4);
}

ROW(encap_mutants_are_offloaded_correctly_or_not_at_all,
    UDP | TCP | TCP6 | ENCAP_ONLY | FULL)
{
	try_every_encap(flow);
}

ROW(encap_mutants_are_routed_correctly_or_not_at_all,
    UDP | UDP6 | ENCAP_ONLY | FULL_STATELESS)
{
	try_every_encap(flow);
}

ROW(both_xdp_objects_treat_plain_mutants_alike, TCP | UDP6 | ENCAP_ONLY | FULL)
{
	const uint32_t steps = rng_start(DEFAULT_STEPS);
	uint32_t offloaded = 0;

	flow_start(flow);
	for (uint32_t step = 0; step < steps; step++) {
		const struct packet packet =
			one_in(2) ? outward(flow) : inward(flow);
		struct trace traces[2];
		struct frame mutant;

		frame_arriving(&mutant, &packet);
		mutate(&mutant);
		for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
			env.encap = i;
			inject_at_xdp(&traces[i], &mutant,
				      links[packet.link].ifindex);
		}
		if (traces[0].verdict != traces[1].verdict ||
		    !frames_match(&traces[1].frame, &traces[0].frame) ||
		    memcmp(&traces[0].counted, &traces[1].counted,
			   sizeof(traces[0].counted)) != 0)
			fail_test(&mutant, "the two objects disagree");
		offloaded += traces[0].verdict == SENT;
	}
	assert_in_range(offloaded, steps / 20, steps - steps / 4);
}

/* An error may come from anywhere, but must go to an end and quote the flow's. */
static bool concerns_flow(const struct frame *frame, const struct flow *flow,
			  enum link link)
{
	const struct packet packet = link == LAN ? outward(flow) : inward(flow);
	const uint8_t *ip = frame->bytes + ETH_HLEN,
		      *quote = ip + IP6_HEADER + 8;
	uint8_t from[ADDRESS6_SIZE], to[ADDRESS6_SIZE];

	address6_of(packet.from.addr, from);
	address6_of(packet.to.addr, to);
	if (memcmp(ip + 24, to, sizeof(to)) != 0)
		return false;
	if (ip[6] == IPPROTO_ICMPV6)
		return memcmp(quote + 8, to, sizeof(to)) == 0 &&
		       memcmp(quote + 24, from, sizeof(from)) == 0;
	if (ip[6] == IPPROTO_FRAGMENT)
		return memcmp(ip + 8, from, sizeof(from)) == 0;
	return is_of_flow(frame, &packet);
}

/* The firewall refuses all, so only xnat can have sent it on. */
static bool try_ipv6(const struct flow *flow, const struct frame *mutant,
		     enum link link)
{
	struct frame wanted = *mutant;
	struct trace trace;

	inject_frame(&trace, mutant, link);
	if (trace.verdict == STOLEN)
		return false;
	if (trace.verdict == SENT) {
		const struct next_hop nexthop = next_hop_to(
			link == LAN ? flow->remote.addr : flow->inside.addr);

		if (!header_is_valid(mutant) ||
		    !concerns_flow(mutant, flow, link))
			fail_test(mutant, "a packet bypassed the firewall");
		frame_forward(&wanted);
		frame_address(&wanted, links[nexthop.link].addr, nexthop.addr);
	}
	if (trace.verdict == DROPPED || !frames_match(&trace.frame, &wanted))
		fail_test(mutant,
			  "a packet was neither routed nor left as it was");
	return trace.verdict == SENT;
}

static bool try_ipv6_mutant(const struct flow *flow)
{
	const bool out = one_in(2);
	const struct packet quote = out ? inward(flow) : outward(flow);
	struct packet packet = out ? outward(flow) : inward(flow);
	struct frame frame;
	bool offloaded;

	packet.id = (uint16_t)rng_below(4);
	if (one_in(4))
		packet = error_about(&quote, quote.to.addr);
	else if (one_in(3))
		packet = fragment_of(packet, 24, (uint16_t)rng_below(2));
	frame_arriving(&frame, &packet);
	mutate(&frame);
	offloaded = try_ipv6(flow, &frame, packet.link);
	while (replay_take(&frame, 0))
		try_ipv6(flow, &frame, packet.link);
	return offloaded;
}

ROW(ipv6_mutants_neither_pass_the_firewall_nor_break_a_flow, UDP6 | FULL)
{
	const uint32_t steps = rng_start(DEFAULT_STEPS);
	uint32_t offloaded = 0;

	flow_establish(flow);
	env.firewall_refuses = true;
	for (uint32_t step = 0; step < steps; step++) {
		offloaded += try_ipv6_mutant(flow);
		if (step % ROUND == ROUND - 1)
			expect_exchange(flow, OFFLOADED);
	}
	assert_in_range(offloaded, steps / 20, steps - steps / 4);
}
