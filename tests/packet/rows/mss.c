// SPDX-License-Identifier: GPL-2.0-only
/* Clamping TCP's MSS to the path. */
#include "row.h"

#define FITS (WAN_MTU - 40)
#define FITS6 (WAN_MTU - 60)

#define NOP 1
#define MSS(value) 2, 4, (value) >> 8, (value)&0xff
#define WINDOW_SCALE 3, 3, 7
#define TIMESTAMPS 8, 10, 2, 4, 5, 0xb4, 0, 0, 0, 0

struct options {
	uint8_t size;
	uint8_t sent[40], wanted[40];
};

static const struct options plain = { 4, { MSS(1460) }, { MSS(FITS) } };

static struct packet with(struct packet packet, const uint8_t *options,
			  uint8_t size)
{
	packet.tcp_options = options;
	packet.tcp_options_size = size;
	return packet;
}

/* A handshake on a port of its own, with these options both ways. */
static void expect_handshake(struct flow *flow, uint8_t size,
			     const uint8_t *sent, const uint8_t *wanted)
{
	struct packet out, in;

	flow->remote.port++;
	out = with(opener(flow), sent, size);
	in = with(flagged(inward(flow), SYN | ACK), sent, size);
	expect(out, UNUSUAL_NO_FLOW(BY_KERNEL), SENT,
	       with(sent_out(flow, out), wanted, size));
	expect(in, UNUSUAL_VIA_KERNEL, SENT,
	       with(sent_in(flow, in), wanted, size));
}

ROW(mss_is_lowered_to_the_wan_both_ways, TCP)
{
	static const struct options lists[] = {
		{ 4, { MSS(1460) }, { MSS(FITS) } },
		{ 4, { MSS(FITS + 1) }, { MSS(FITS) } },
		{ 4, { MSS(65535) }, { MSS(FITS) } },
		{ 8, { NOP, MSS(1460) }, { NOP, MSS(FITS) } },
		{ 8, { WINDOW_SCALE, MSS(1460) }, { WINDOW_SCALE, MSS(FITS) } },
		{ 16, { TIMESTAMPS, MSS(1460) }, { TIMESTAMPS, MSS(FITS) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		expect_handshake(flow, lists[i].size, lists[i].sent,
				 lists[i].wanted);
}

ROW(mss_is_found_at_the_end_of_the_longest_header, TCP)
{
	struct options last = { .size = sizeof(last.sent) };
	const size_t padding = last.size - plain.size;

	memset(last.sent, NOP, padding);
	memset(last.wanted, NOP, padding);
	memcpy(last.sent + padding, plain.sent, plain.size);
	memcpy(last.wanted + padding, plain.wanted, plain.size);
	expect_handshake(flow, last.size, last.sent, last.wanted);
}

ROW(small_or_broken_mss_is_left_alone, TCP)
{
	static const uint8_t lists[][8] = {
		{ MSS(FITS) },
		{ MSS(1200) },
		{ WINDOW_SCALE },
		{ 0, MSS(1460) }, /* after the end of the list */
		{ 3, 0, MSS(1460) }, /* after an option with no length */
		{ 2, 5, 5, 0xb4 },
		{ NOP, NOP, NOP, NOP, NOP, 2, 4,
		  0xff }, /* runs into the data */
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		expect_handshake(flow, sizeof(lists[i]), lists[i], lists[i]);
}

ROW(mss_outside_a_syn_is_left_alone, TCP)
{
	flow_open(flow);
	expect_out(flow, with(outward(flow), plain.sent, plain.size),
		   VIA_KERNEL);
}

ROW(mss_between_lans_is_left_alone, TCP)
{
	static const uint8_t jumbo[] = { MSS(8960) };

	*flow = flow_between(flow->protocol, C1, 40000, C3);
	expect_handshake(flow, sizeof(jumbo), jumbo, jumbo);
}

ROW(mss_is_lowered_with_no_nat, TCP | NO_NAT)
{
	expect_handshake(flow, plain.size, plain.sent, plain.wanted);
}

ROW(mss_clamp_can_be_turned_off, TCP | WITH(EXCEPTIONS))
{
	expect_handshake(flow, plain.size, plain.sent, plain.sent);
}

ROW(ipv6_mss_leaves_room_for_the_longer_header, TCP6 | FULL)
{
	static const struct options lists[] = {
		{ 4, { MSS(1440) }, { MSS(FITS6) } },
		{ 8, { NOP, MSS(FITS6 + 1) }, { NOP, MSS(FITS6) } },
		{ 4, { MSS(1220) }, { MSS(1220) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		expect_handshake(flow, lists[i].size, lists[i].sent,
				 lists[i].wanted);
}
