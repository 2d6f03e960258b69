/* SPDX-License-Identifier: GPL-2.0-only */
/* What one packet leaves for the next few seconds. Losing it ends no flow. */
#pragma once

#include <xnat/rules.h>

struct xnat_datagram_key {
	__be32 saddr;
	__be32 daddr;
	__u32 ifindex;
	__be16 id;
	__u8 protocol;
	__u8 hook;
};
XNAT_ASSERT_SIZE(struct xnat_datagram_key, 16);

/* What a datagram's first fragment records for the others. */
struct xnat_datagram {
	__u32 seen;
	__u32 held; /* 1 + the slot of the newest fragment that waits, or 0 */
	__be16 sport;
	__be16 dport;
	__be16 new_id;
	/* These three are in units of 8 bytes. */
	__u16 reached; /* how far it has come with no gap */
	__u16 received; /* in any order */
	__u16 length; /* 0 until the last fragment has come */
	enum xnat_echo echo;
	__u8 kind; /* enum packet_kind */
	__u8 tcp_flags;
	bool known; /* its first fragment has been seen */
	bool offloaded;
	bool complete;
	bool begun; /* a fragment has gone on, and the others go its way */
	__u8 pad[5];
	/* A bit for each fragment's offset, so that a duplicate is not counted. */
	__u64 offsets;
};
XNAT_ASSERT_SIZE(struct xnat_datagram, 40);

#define XNAT_HELD_SIZE 1500

/* A fragment that came before its first. */
struct xnat_held_fragment {
	struct xnat_datagram_key of;
	__u32 next; /* as `held` in a datagram */
	__u32 size; /* 0 for a slot that is empty, or being written */
	__u8 bytes[XNAT_HELD_SIZE];
};
XNAT_ASSERT_SIZE(struct xnat_held_fragment, 1524);

/* What ingress tells egress of a packet whose destination it has translated. */
struct xnat_pending_dnat {
	struct xnat_target outside; /* the destination as it was */
	__be32 wan_addr; /* for a hairpin's sender; 0 if it came from a WAN */
	__u32 seen;
	bool bypassed; /* a hairpin's sender has since sent there directly */
	__u8 pad[3];
};
XNAT_ASSERT_SIZE(struct xnat_pending_dnat, 20);

/*
 * A redirect passes the egress program, which must not translate again. It has
 * xnat's tag in the word of skb->cb that lies beyond IP's own use of it.
 */
#define XNAT_TAG_WORD 4

/*
 * A packet that goes to the kernel has this there, which tells egress whether netfilter
 * has changed its header. Two bits set it apart from the tag and from its complement.
 */
XNAT_INLINE __u32 header_digest(__u32 tag, __u32 class, __u8 ttl)
{
	return ((tag ^ 1U << 31) & 3U << 30) |
	       ((class ^ class >> 16) & 0xffff) << 8 | ttl;
}

#define XNAT_REFUSAL_BITS 8
