// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends bursts through the emulated board, between two taps, and reports how
 * many instructions it ran meanwhile.
 */
#include <err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "frame.h"
#include "meter.h"
#include "qmp.h"

/* natsemi stops its transmit queue at 9 frames in flight. */
#define BURST 8
/* The emulator may be waiting for a CPU, so give up on a frame only late. */
#define PATIENCE_MS 2000
/* The emulated NIC loses a rare frame; more than this is a broken router. */
#define MAX_SHORT_BURSTS 3
/*
 * The board must be idle again before the next burst, or the speed of the host
 * would decide how many interrupts that burst costs.
 */
#define PAUSE_US 1000

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_LOAD,
};

static enum arrival receive_frame(int fd, bool answering)
{
	struct frame frame;
	ssize_t size = recv(fd, &frame, sizeof(frame), 0);
	enum arrival arrival;

	if (size < 0)
		err(1, "cannot receive");

	arrival = frame_judge(&frame, (size_t)size);
	if (answering) {
		frame_reverse(&frame);
		if (send(fd, &frame, (size_t)size, 0) != size)
			err(1, "cannot answer");
	}
	return arrival;
}

/* Returns whether the whole burst arrived. */
static bool receive_burst(int fd, bool answering, __u64 arrivals[ARRIVAL_KINDS])
{
	struct pollfd waiting = { .fd = fd, .events = POLLIN };

	for (__u32 i = 0; i < BURST; i++) {
		if (poll(&waiting, 1, PATIENCE_MS) != 1)
			return false;
		arrivals[receive_frame(fd, answering)]++;
	}
	return true;
}

int main(int argc, char *argv[])
{
	__u64 arrivals[ARRIVAL_KINDS] = { 0 };
	__u32 short_bursts = 0;
	struct load load;
	__u64 start, sent;
	int lan, wan;
	FILE *qmp;

	if (argc != ARG_LOAD + LOAD_ARGUMENTS)
		errx(2, "usage: QMP-SOCKET LAN WAN " LOAD_USAGE);
	load = meter_load(&argv[ARG_LOAD]);
	lan = meter_socket(argv[ARG_LAN], 0);
	wan = meter_socket(argv[ARG_WAN], ETH_P_IP);
	qmp = qmp_connect(argv[ARG_QMP]);

	start = qmp_instructions(qmp);
	for (sent = 0; sent < load.packets; sent += BURST) {
		meter_send(lan, &load, sent, BURST);
		if (!receive_burst(wan, load.answered, arrivals) &&
		    ++short_bursts > MAX_SHORT_BURSTS)
			errx(1, "the board keeps losing packets");
		usleep(PAUSE_US);
	}
	meter_report(qmp_instructions(qmp) - start, sent, arrivals);
	return 0;
}
