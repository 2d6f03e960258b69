/* SPDX-License-Identifier: GPL-2.0-only */
/* Frames as they are on the port under a link, built from scratch. */
#pragma once

#include "link_stack.h"

#define TAG_AT 14
#define ECN_FIELD 0x03

enum {
	NOT_ECT,
	ECT1,
	ECT0,
	CE
};

struct encap_frame {
	struct frame frame;
	uint32_t port;
	/* Where each header starts, or 0 if there is none. */
	uint32_t pppoe, outer, udp, gre, inner;
};

/* Both take an Ethernet frame, and encapsulate all that follows its header. */
void encap_arriving(struct encap_frame *encap, const struct frame *plain,
		    enum link link);
/* What is the sender's to choose, an id or a port, is taken from `sent`. */
void encap_leaving(struct encap_frame *encap, const struct frame *plain,
		   const struct frame *sent);
struct encap_frame arriving(struct packet packet);

/* Sets a word, and fixes the checksum of the tunnel's header. */
struct encap_frame with_word(struct encap_frame encap, uint32_t at,
			     uint32_t word);
struct encap_frame with_added(struct encap_frame encap, uint32_t at,
			      int amount);
/* Makes room for zeros, and changes no length. */
void frame_insert(struct frame *frame, uint32_t at, uint32_t size);

/* XDP forwards it, as `wanted`. Returns what it sent. */
#define expect_offloaded(...) check_offloaded(__FILE__, __LINE__, __VA_ARGS__)
struct encap_frame check_offloaded(const char *file, int line,
				   struct encap_frame encap,
				   struct packet wanted);
/* XDP passes it up untouched, for this reason. */
#define expect_passed(encap, why) \
	check_passed(__FILE__, __LINE__, encap, XNAT_##why)
void check_passed(const char *file, int line, struct encap_frame encap,
		  enum xnat_outcome why);

#define expect_encap_out(flow, packet) \
	expect_offloaded(arriving(packet), sent_out(flow, packet))
#define expect_encap_in(flow, packet) \
	expect_offloaded(arriving(packet), sent_in(flow, packet))
/* Plain data, out and then in. */
void expect_encap_exchange(const struct flow *flow);
