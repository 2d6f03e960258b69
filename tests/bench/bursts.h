/* SPDX-License-Identifier: GPL-2.0-only */
/* Paces packets through the emulated board and counts its instructions. */
#ifndef BENCH_BURSTS_H
#define BENCH_BURSTS_H

#include <stdbool.h>

#include "datagram.h"

/* natsemi stops its transmit queue at 9 frames in flight. */
#define BURST 8

struct course {
	/* Sends a burst, from packet number @first on. */
	void (*send)(const void *context, __u64 first);
	/* Takes the frame that waits at the sink, and judges it. */
	enum arrival (*receive)(const void *context);
	const void *context;
	int sink;
};

/* Returns false if no frame comes. */
bool await_frame(int fd);

/* Ends with meter_report(). */
void bursts_measure(const struct course *course, const char *qmp_path,
		    __u32 packets);

#endif
