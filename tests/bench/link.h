/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The far end of one of the router's links. It writes the link's headers, and
 * checks every byte of those that the router wrote. Failures are fatal.
 */
#ifndef BENCH_LINK_H
#define BENCH_LINK_H

#include <stdbool.h>

#include "frame.h"

/* The outer IPv4 header and GRE with a key. */
#define MAX_LINK_OVERHEAD 28

enum framing {
	FRAMING_ETHERNET,
	FRAMING_PPPOE, /* over a VLAN */
	FRAMING_GRE,
};

struct link {
	int fd;
	enum framing framing;
	/* The fifth byte of both ends' MAC addresses. */
	__u8 net;
};

struct link link_open(const char *tap, enum framing framing, __u8 net);

/* @size is that of the plain Ethernet frame, here and below. */
void link_send(const struct link *link, const struct frame *frame, __u32 size,
	       __u32 copies);

/* Returns false unless the next frame has that size and the right headers. */
bool link_receive(const struct link *link, struct frame *frame, __u32 size);

#endif
