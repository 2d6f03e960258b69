/* SPDX-License-Identifier: GPL-2.0-only */
/* What the host meter and its XDP programs share. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "datagram.h"

#define MAX_LANES 2

/* One for each of the sink's queues, which one CPU serves: so no atomics. */
struct tally {
	__u64 arrivals[ARRIVAL_KINDS];
} __attribute__((aligned(64)));

struct peers {
	struct tally tallies[MAX_LANES];
	/* Of the veth that leads into the router. */
	__u32 entry_ifindex;
	__u32 answering;
	__u32 inward;
};

#endif
