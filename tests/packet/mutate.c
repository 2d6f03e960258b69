// SPDX-License-Identifier: GPL-2.0-only
/* Random changes to the headers of a frame. */
#include "mutate.h"

#include "rng.h"
#include "variants.h"

#define MIN_FRAME (ETH_HLEN + IP_HEADER)
/* Where an error with no IP options has its quote. */
#define QUOTE (IP_HEADER + 8)

static uint32_t ip_size(const struct frame *frame)
{
	return frame->size - ETH_HLEN;
}

/* A place for `size` bytes, among the headers. */
static uint8_t *somewhere(struct frame *frame, uint32_t size)
{
	const uint32_t header = frame_is_ipv6(frame) ? IP6_HEADER : IP_HEADER;
	const uint32_t reach = (one_in(2) ? header : 2 * header + 8) + 20;
	const uint32_t end = reach < ip_size(frame) ? reach : ip_size(frame);

	return frame->bytes + ETH_HLEN + rng_below(end / size) * size;
}

/* The packet's IP header, or now and then what may be a quoted one. */
static uint8_t *some_header(struct frame *frame)
{
	const bool inner = ip_size(frame) >= QUOTE + IP_HEADER && one_in(3);

	return frame->bytes + ETH_HLEN + (inner ? QUOTE : 0);
}

static void flip_bit(struct frame *frame)
{
	uint8_t *at = somewhere(frame, 1);

	*at ^= 1U << rng_below(8);
}

static void set_byte(struct frame *frame)
{
	uint8_t *at = somewhere(frame, 1);

	*at = rng_below(one_in(2) ? 20 : 256);
}

static void set_word(struct frame *frame)
{
	static const uint16_t words[] = { 0, 1, 20, 28, 8080, 40000, 0xffff };
	uint8_t *at = somewhere(frame, 2);

	put16(at, PICK(words));
}

static void set_address(struct frame *frame)
{
	static const uint32_t addrs[] = { C1, C2, C3,	  GUEST, R_LAN,	    W,
					  S1, S2, MAPPED, 0,	 UINT32_MAX };
	uint8_t *at = some_header(frame) + 12;

	at += 4 * rng_below(2);
	put32(at, PICK(addrs));
}

static void set_protocol(struct frame *frame)
{
	static const uint8_t protocols[] = { IPPROTO_ICMP, IPPROTO_TCP,
					     IPPROTO_UDP,  IPPROTO_GRE,
					     IPPROTO_DCCP, 0 };
	uint8_t *ip = some_header(frame);

	ip[9] = PICK(protocols);
}

static void set_header_size(struct frame *frame)
{
	uint8_t *ip = some_header(frame);

	ip[0] = 0x40 | rng_below(16);
}

static void set_fragment(struct frame *frame)
{
	static const uint16_t words[] = {
		MORE_FRAGMENTS, MORE_FRAGMENTS | 1, 1, 2, FRAGMENT_OFFSET,
		0xffff
	};
	uint8_t *ip = some_header(frame);

	put16(ip + 6, PICK(words));
}

static void cut_short(struct frame *frame)
{
	frame->size = MIN_FRAME + rng_below(frame->size - MIN_FRAME + 1);
	if (!one_in(4))
		put16(frame->bytes + ETH_HLEN + 2, ip_size(frame));
}

static void fix_checksum(struct frame *frame, uint32_t offset)
{
	uint8_t *ip = frame->bytes + ETH_HLEN + offset;
	const uint32_t size = (ip[0] & 0xfU) * 4;

	if (size >= IP_HEADER && offset + size <= ip_size(frame))
		ip_set_checksum(ip, size);
}

static void set_next_header(struct frame *frame)
{
	static const uint8_t headers[] = { IPPROTO_HOPOPTS, IPPROTO_ICMP,
					   IPPROTO_TCP,	    IPPROTO_UDP,
					   IPPROTO_ROUTING, IPPROTO_FRAGMENT,
					   IPPROTO_ICMPV6,  IPPROTO_NONE,
					   IPPROTO_DSTOPTS };

	frame->bytes[ETH_HLEN + 6] = PICK(headers);
}

static void cut_short6(struct frame *frame)
{
	const uint32_t payload = rng_below(ip_size(frame) - IP6_HEADER + 1);

	frame->size = ETH_HLEN + IP6_HEADER + payload;
	if (!one_in(4))
		put16(frame->bytes + ETH_HLEN + 4, payload);
}

static void mutate6(struct frame *frame)
{
	static void (*const mutations[])(struct frame * frame) = {
		flip_bit, flip_bit,	   set_byte,
		set_word, set_next_header, cut_short6,
	};

	for (uint32_t left = 1 + rng_below(2); left; left--)
		PICK(mutations)(frame);
}

static void mutate4(struct frame *frame)
{
	static void (*const mutations[])(struct frame * frame) = {
		flip_bit,	 flip_bit,     set_byte,
		set_word,	 set_address,  set_protocol,
		set_header_size, set_fragment, cut_short,
	};

	for (uint32_t left = 1 + rng_below(3); left; left--)
		PICK(mutations)(frame);
	/* Or nearly all would end at the first check. */
	if (one_in(10))
		return;
	if (frame->bytes[ETH_HLEN + 9] == IPPROTO_ICMP)
		fix_checksum(frame, QUOTE);
	fix_checksum(frame, 0);
}

void mutate(struct frame *frame)
{
	(frame_is_ipv6(frame) ? mutate6 : mutate4)(frame);
}
