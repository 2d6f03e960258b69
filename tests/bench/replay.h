/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Queues a whole load at the far end of one of the emulated board's wires, which
 * then plays it by the board's clock. The host's speed has no part in the result.
 */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include <stdbool.h>

#include "datagram.h"

#define PACE_USAGE "BURST PERIOD-NS"
#define PACE_ARGUMENTS 2

struct replay {
	/* Sends @count packets, from number @first on. */
	void (*send)(const void *context, __u64 first, __u32 count);
	/* Takes the frame that waits at the sink, and judges it. */
	enum arrival (*receive)(const void *context);
	const void *context;
	int sink;
	bool inward;
};

/* Returns false if no frame comes. */
bool await_frame(int fd);

/* Prints a line of JSON. A period of 0 is line rate. */
void replay_measure(const struct replay *replay, const char *qmp_path,
		    __u32 packets, char *const pace[PACE_ARGUMENTS]);

#endif
