// SPDX-License-Identifier: GPL-2.0-only
/*
 * Broken packets, made from those of live flows, for every program. None may
 * show a LAN address to the WAN, and the flows must go on as they were.
 */
#include "mutate.h"
#include "replay.h"
#include "rng.h"
#include "row.h"

#define DEFAULT_STEPS 2000
/* Then the router starts afresh, before the mutants' own flows fill it. */
#define ROUND 250
#define CHECK_EVERY 10

struct fuzz_state {
	struct flow flows[4];
	struct frame last; /* mutant */
	enum link link;
	bool at_egress;
	bool saw_syn; /* which may rightly have started a connection over */
	bool suspect; /* a flow was ended: check now, with the cause to hand */
	uint32_t left_by_wan, dropped;
};

static bool is_lan_addr(uint32_t addr)
{
	return next_hop_to(addr).link != WAN;
}

static bool is_error(const uint8_t *ip, uint32_t header)
{
	const uint8_t type = ip[header];

	return ip[9] == IPPROTO_ICMP && !(get16(ip + 6) & FRAGMENT_OFFSET) &&
	       (type == UNREACHABLE || type == SOURCE_QUENCH ||
		type == REDIRECT || type == TIME_EXCEEDED ||
		type == PARAMETER_PROBLEM);
}

/* The source must be an outside address, and a quote as the outside sent it. */
static bool leaks(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t header = (ip[0] & 0xfU) * 4, source = get32(ip + 12);
	const uint32_t quote = header + 8;

	if (source != W && source != MAPPED)
		return true;
	return ETH_HLEN + quote + IP_HEADER <= frame->size &&
	       is_error(ip, header) && is_lan_addr(get32(ip + quote + 16));
}

static void fail_test(const struct fuzz_state *fuzz, const char *why)
{
	print_error("the last mutant came %s %s:\n",
		    fuzz->at_egress ? "to egress from" : "in by",
		    links[fuzz->link].name);
	frame_print("mutant", &fuzz->last, 0);
	fail_msg("%s, at packet %u", why, env.packets);
}

static void check_no_leak(struct fuzz_state *fuzz, const struct trace *trace)
{
	fuzz->suspect |=
		trace->counted.outcome[XNAT_DROP_FLOW_ENDED].packets != 0;
	fuzz->dropped += trace->verdict == DROPPED;
	if (trace->verdict != SENT || link_of_source(&trace->frame) != WAN)
		return;
	fuzz->left_by_wan++;
	if (!router.settings.no_nat && leaks(&trace->frame)) {
		frame_print("left", &trace->frame, 0);
		fail_test(fuzz, "a packet left untranslated");
	}
}

/* Those that open and reset a connection. */
static uint8_t tcp_flags(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t flags = (ip[0] & 0xfU) * 4 + 13;

	return ip[9] == IPPROTO_TCP && ETH_HLEN + flags < frame->size
		       ? ip[flags] & (SYN | ACK | RST)
		       : 0;
}

static struct packet original(const struct flow *flow, struct packet *quote)
{
	const bool out = one_in(2);
	struct packet packet = out ? outward(flow) : inward(flow);

	packet.id = rng_below(4);
	switch (rng_below(8)) {
	case 0:
	case 1:
		*quote = out ? sent_out(flow, packet) : sent_in(flow, packet);
		return error_about(quote, quote->to.addr);
	case 2:
		return fragment_of(packet, 24, rng_below(2));
	case 3:
		packet.options = 4 + 4 * rng_below(10);
		return packet;
	case 4:
		packet.from.port++;
		return flagged(packet, SYN);
	default:
		return packet;
	}
}

/* Nothing for the router is sent on, and what is from it needs no translating. */
static bool is_transit(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;

	return !is_routers(get32(ip + 12)) && !is_routers(get32(ip + 16));
}

static void inject_mutant(struct fuzz_state *fuzz)
{
	struct packet quote;
	const struct packet packet = original(&PICK(fuzz->flows), &quote);
	const enum link link = one_in(8) ? rng_below(OTHER) : packet.link;
	struct frame *frame = &fuzz->last;
	struct frame again;
	struct trace trace;

	frame_build(frame, &packet);
	frame_address(frame, next_hop_to(packet.from.addr).addr,
		      links[link].addr);
	mutate(frame);
	fuzz->saw_syn |= tcp_flags(frame) == SYN;
	/* Or a mutant's own flow could take the room of the one that was reset. */
	fuzz->suspect |= (tcp_flags(frame) & RST) != 0;
	/* Ingress would drop the worst mutants before egress saw them. */
	fuzz->at_egress = one_in(4) && is_transit(frame);
	fuzz->link = fuzz->at_egress && one_in(2) ? OTHER : link;
	(fuzz->at_egress ? inject_from_kernel : inject_frame)(&trace, frame,
							      fuzz->link);
	check_no_leak(fuzz, &trace);
	while (replay_take(&again, 0)) {
		inject_frame(&trace, &again, link);
		check_no_leak(fuzz, &trace);
	}
}

static void check_packet(const struct fuzz_state *fuzz, struct packet packet,
			 struct packet wanted, bool offloaded)
{
	struct trace trace;

	inject(&trace, &packet);
	if (!trace_ended_as(&trace, SENT, &wanted))
		fail_test(fuzz, "a flow is broken");
	if (offloaded && trace.counted.group[XNAT_GROUP_KERNEL].packets)
		fail_test(fuzz, "a flow was handed back to the kernel");
}

/* Inward first: a packet from the inside could open a lost flow again. */
static void check_flow(const struct fuzz_state *fuzz, const struct flow *flow,
		       bool offloaded)
{
	check_packet(fuzz, inward(flow), sent_in(flow, inward(flow)),
		     offloaded);
	check_packet(fuzz, outward(flow), sent_out(flow, outward(flow)),
		     offloaded);
}

static void check_flows(struct fuzz_state *fuzz)
{
	for (size_t i = 0; i < ARRAY_SIZE(fuzz->flows); i++) {
		const struct flow *flow = &fuzz->flows[i];

		if (fuzz->saw_syn && flow->protocol == IPPROTO_TCP)
			check_flow(fuzz, flow, false);
		check_flow(fuzz, flow, true);
	}
	fuzz->saw_syn = fuzz->suspect = false;
}

static void start_round(struct fuzz_state *fuzz)
{
	static const uint8_t protocols[] = { IPPROTO_UDP, IPPROTO_TCP,
					     IPPROTO_ICMP, IPPROTO_GRE };

	router_reset(router.variant);
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		struct flow *flow = &fuzz->flows[i];

		*flow = flow_between(protocols[i], C1, 40000, S1);
		if (router.settings.stateless)
			continue;
		if (router.settings.no_nat || flow->protocol == IPPROTO_GRE)
			flow_establish(flow);
		else
			flow_establish_moved(flow);
	}
}

static void run_mutations(void)
{
	const uint32_t steps = rng_start(DEFAULT_STEPS);
	struct fuzz_state fuzz = {};

	for (uint32_t step = 0; step < steps; step++) {
		if (step % ROUND == 0)
			start_round(&fuzz);
		inject_mutant(&fuzz);
		if (fuzz.suspect || (step + 1) % CHECK_EVERY == 0 ||
		    step + 1 == steps)
			check_flows(&fuzz);
	}
	/* It would prove little if all had been dropped, or none. */
	assert_in_range(fuzz.left_by_wan, steps / 20, UINT32_MAX);
	assert_in_range(fuzz.dropped, steps / 20, UINT32_MAX);
}

ROW(mutants_neither_leak_nor_break_a_flow, UDP)
{
	run_mutations();
}

ROW(mutants_neither_leak_nor_break_a_flow_under_rules, UDP | WITH(RULES))
{
	run_mutations();
}

ROW(mutants_neither_leak_nor_break_a_flow_under_deny_in, UDP | WITH(STRICT))
{
	run_mutations();
}

ROW(mutants_break_no_flow_with_no_nat, UDP | NO_NAT)
{
	run_mutations();
}

ROW(mutants_break_no_flow_when_stateless, UDP | STATELESS)
{
	run_mutations();
}

ROW(leak_check_sees_a_lan_source_and_a_lan_quote, UDP)
{
	const struct packet inside = sent_in(flow, inward(flow));
	const struct packet outside = inward(flow);
	const struct packet packets[] = { outward(flow),
					  error_about(&inside, W),
					  error_about(&outside, W) };
	struct frame frame;

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		frame_leaving(&frame, &packets[i]);
		assert_int_equal(leaks(&frame), packets[i].quote != &outside);
	}
}
