// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <poll.h>
#include <unistd.h>

#include "bursts.h"
#include "meter.h"
#include "qmp.h"

/* The emulator may be waiting for a CPU, so give up on a frame only late. */
#define PATIENCE_MS 2000
/* The emulated NIC loses a rare frame; more than this is a broken router. */
#define MAX_SHORT_BURSTS 3
/*
 * The board must be idle again before the next burst, or the speed of the host
 * would decide how many interrupts that burst costs.
 */
#define PAUSE_US 1000

bool await_frame(int fd)
{
	struct pollfd waiting = { .fd = fd, .events = POLLIN };

	return poll(&waiting, 1, PATIENCE_MS) == 1;
}

/* Returns whether the whole burst arrived. */
static bool receive_burst(const struct course *course,
			  __u64 arrivals[ARRIVAL_KINDS])
{
	for (__u32 i = 0; i < BURST; i++) {
		if (!await_frame(course->sink))
			return false;
		arrivals[course->receive(course->context)]++;
	}
	return true;
}

void bursts_measure(const struct course *course, const char *qmp_path,
		    __u32 packets)
{
	__u64 arrivals[ARRIVAL_KINDS] = { 0 };
	FILE *qmp = qmp_connect(qmp_path);
	__u64 start = qmp_instructions(qmp);
	__u32 short_bursts = 0;
	__u64 sent;

	for (sent = 0; sent < packets; sent += BURST) {
		course->send(course->context, sent);
		if (!receive_burst(course, arrivals) &&
		    ++short_bursts > MAX_SHORT_BURSTS)
			errx(1, "the board keeps losing packets");
		usleep(PAUSE_US);
	}
	meter_report(qmp_instructions(qmp) - start, sent, arrivals);
}
