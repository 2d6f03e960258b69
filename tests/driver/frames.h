/* SPDX-License-Identifier: GPL-2.0-only */
/* The frames that send.c makes, actions.bpf.c acts on and sink.c checks. */
#pragma once

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/types.h>
#include <linux/udp.h>

#include "../lib/checksum.h"

/* A frame's UDP ports are FIRST_PORT plus what is to be done with it. */
#define FIRST_PORT 9000
enum action {
	ACTION_PASS,
	ACTION_DROP,
	ACTION_TX,
	ACTION_ABORT,
	ACTION_REDIRECT,
	ACTION_INVALID, /* a verdict that does not exist */
	ACTION_NOWHERE, /* a redirect to a device that does not exist */
	ACTION_PUSH, /* encapsulate it, and redirect */
	ACTION_GROW, /* XDP_TX, longer than the chip can send */
	ACTION_META, /* pass, with metadata that TC insists on */
	ACTION_MARK, /* pass; it tells that the frames before it are gone */
	ACTIONS,
};

#define FIRST_TTL 64

/* The rest of the payload follows from the number, by filler(). */
struct datagram {
	struct iphdr ip;
	struct udphdr udp;
	__u32 number;
	/* As they were sent. */
	__be32 saddr, daddr;
	__u8 rest[];
};

/* As long as a VLAN tag, PPPoE, and IP with a keyed GRE header. */
#define ENCAP_BYTES (4 + 8 + 20 + 8)
#define ENCAP_TYPE ETH_P_802_EX1
#define ENCAP_FILLER 0xee

struct encap {
	struct ethhdr eth;
	__u8 filler[ENCAP_BYTES - ETH_HLEN];
};

static inline __u8 filler(__u32 number, __u32 offset)
{
	return number * 31 + offset + (offset >> 8);
}

/* The addresses end the IP header, so they are summed with what follows. */
static inline __u16 udp_checksum(const struct datagram *datagram, __u32 size)
{
	const __u32 skipped = __builtin_offsetof(struct iphdr, saddr);

	return checksum((const __u8 *)datagram + skipped, size - skipped,
			datagram->ip.protocol + size - sizeof(struct iphdr));
}
