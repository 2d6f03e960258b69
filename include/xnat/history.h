/* SPDX-License-Identifier: GPL-2.0-only */
/* What outlasts a flow: the events of its life, and its host's totals. */
#pragma once

#include <xnat/outcomes.h>
#include <xnat/protocols.h>

enum xnat_event_type {
	XNAT_OPENED,
	XNAT_EXPIRED,
	XNAT_ENDED, /* before its time */
};

/*
 * A slot of a ring that is overwritten, and never waits for a reader. The
 * kernel's ring buffer would allow only one reader, and would keep the oldest.
 */
struct xnat_event {
	__u32 number; /* from 1; it is this event's only once the rest is written */
	enum xnat_event_type type;
	__u64 time; /* nanoseconds of CLOCK_MONOTONIC_COARSE */
	struct xnat_flow flow;
	struct xnat_addresses6 addresses;
	struct xnat_count counts[XNAT_SIDES];
};
XNAT_ASSERT_SIZE(struct xnat_event, 144);

/* The sum of the two, cut to 32 bits, is the latest event's number. */
struct xnat_journal {
	struct bpf_spin_lock lock; /* the one lock: see bpf/table/maps.h */
	__u32 pad;
	__u64 opened;
	__u64 closed;
};
XNAT_ASSERT_SIZE(struct xnat_journal, 24);

/* Of a host's flows that have closed. */
struct xnat_total {
	__u64 flows;
	struct xnat_count sent;
	struct xnat_count received;
};
XNAT_ASSERT_SIZE(struct xnat_total, 40);

XNAT_INLINE void count_add(struct xnat_count *sum, struct xnat_count more)
{
	sum->packets += more.packets;
	sum->bytes += more.bytes;
}

/* The end that a flow is counted to: its inside, unless that is on a WAN. */
XNAT_INLINE __u32 flow_host_side(const struct xnat_flow *flow)
{
	return (flow->end[XNAT_INSIDE].role == XNAT_WAN) & 1;
}

/* An IPv4 host is named as ::ffff:a.b.c.d. */
XNAT_INLINE struct xnat_address6
flow_host(const struct xnat_flow *flow, const struct xnat_addresses6 *addresses,
	  __u32 side)
{
	if (flow->key[XNAT_INSIDE].ipv6)
		return addresses->end[side];
	return (struct xnat_address6){ { 0, 0, bpf_htonl(0xffff),
					 flow->key[side].tuple.saddr } };
}
