/* SPDX-License-Identifier: GPL-2.0-only */
/* Frames as they are on the port beneath a link, built from scratch. */
#pragma once

#include "layers.h"

#define TAG_AT 14
#define ECN_FIELD 0x03

enum {
	NOT_ECT,
	ECT1,
	ECT0,
	CE
};

struct wrapped {
	struct frame frame;
	uint32_t port;
	/* Where each header starts, or 0 if there is none. */
	uint32_t pppoe, outer, udp, gre, inner;
};

/* Both take an Ethernet frame, and wrap all that follows its header. */
void wrap_arriving(struct wrapped *wrapped, const struct frame *plain,
		   enum link link);
/* What is the sender's to choose, an id or a port, is taken from `sent`. */
void wrap_leaving(struct wrapped *wrapped, const struct frame *plain,
		  const struct frame *sent);
struct wrapped arriving(struct packet packet);

/* Sets a word, and mends the checksum of the tunnel's header. */
struct wrapped with_word(struct wrapped wrapped, uint32_t at, uint32_t word);
struct wrapped with_added(struct wrapped wrapped, uint32_t at, int amount);
/* Makes room for zeros, and changes no length. */
void frame_insert(struct frame *frame, uint32_t at, uint32_t size);

/* XDP carries it, as `wanted`. Returns what it sent. */
#define expect_carried(...) check_carried(__FILE__, __LINE__, __VA_ARGS__)
struct wrapped check_carried(const char *file, int line, struct wrapped wrapped,
			     struct packet wanted);
/* XDP passes it up untouched, for this reason. */
#define expect_passed(wrapped, why) \
	check_passed(__FILE__, __LINE__, wrapped, XNAT_##why)
void check_passed(const char *file, int line, struct wrapped wrapped,
		  enum xnat_outcome why);

#define expect_wrapped_out(flow, packet) \
	expect_carried(arriving(packet), sent_out(flow, packet))
#define expect_wrapped_in(flow, packet) \
	expect_carried(arriving(packet), sent_in(flow, packet))
/* Plain data, out and then in. */
void expect_wrapped_exchange(const struct flow *flow);
