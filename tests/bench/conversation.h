/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Both ends of a TCP connection or UDP exchange through the router. It builds the
 * frames that each end sends, and checks those that the router passes on.
 */
#ifndef BENCH_CONVERSATION_H
#define BENCH_CONVERSATION_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/if_ether.h>

#include "datagram.h"

enum party {
	CLIENT,
	SERVER,
	PARTIES,
};

enum {
	FIN = 0x01,
	SYN = 0x02,
	PSH = 0x08,
	ACK = 0x10,
};

/* One packet of a conversation. */
struct turn {
	enum party from;
	__u8 flags; /* TCP's */
	__u16 payload;
};

struct endpoint {
	__be32 addr;
	__be16 port;
};

struct conversation {
	__u8 protocol;
	struct endpoint client, server;
	struct endpoint outside; /* the client, as the server sees it */
	__u32 sequence[PARTIES];
};

/* Conversations with different numbers, up to 60,000, have different ports. */
struct conversation conversation_start(__u32 number, __u8 protocol,
				       __u16 server_port);

/* Returns the frame's size. `id` goes in its IP header. */
size_t conversation_build(const struct conversation *conversation,
			  const struct turn *turn, __u16 id,
			  __u8 frame[ETH_FRAME_LEN]);
__u16 frame_id(const __u8 frame[ETH_FRAME_LEN]);

/* Checks the frame that came out, and moves the conversation on. */
enum arrival conversation_receive(struct conversation *conversation,
				  const struct turn *turn,
				  const __u8 frame[ETH_FRAME_LEN], size_t size);

#endif
