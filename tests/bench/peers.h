/* SPDX-License-Identifier: GPL-2.0-only */
/* What the host meter and its XDP programs share. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "datagram.h"

/* Everything runs on one CPU, so the counters need no atomics. */
struct peers {
	__u32 lan_ifindex;
	__u32 answering;
	__u64 arrivals[ARRIVAL_KINDS];
};

#endif
