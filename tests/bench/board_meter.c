// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends bursts through the emulated board, between two taps, and reports how
 * many instructions it ran meanwhile.
 */
#include <err.h>
#include <sys/socket.h>

#include "bursts.h"
#include "frame.h"
#include "meter.h"

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_LOAD,
};

struct traffic {
	struct load load;
	int source, sink;
};

static void send_burst(const void *context, __u64 first)
{
	const struct traffic *traffic = context;

	meter_send(traffic->source, &traffic->load, first, BURST);
}

static enum arrival receive_frame(const void *context)
{
	const struct traffic *traffic = context;
	struct frame frame;
	ssize_t size = recv(traffic->sink, &frame, sizeof(frame), 0);
	enum arrival arrival;

	if (size < 0)
		err(1, "cannot receive");

	if (load_is_inward(&traffic->load))
		frame_reverse(&frame);
	arrival = frame_judge(&frame, (size_t)size);
	if (traffic->load.kind == LOAD_ANSWER) {
		frame_reverse(&frame);
		if (send(traffic->sink, &frame, (size_t)size, 0) != size)
			err(1, "cannot answer");
	}
	return arrival;
}

int main(int argc, char *argv[])
{
	struct traffic traffic;
	struct course course = { .send = send_burst,
				 .receive = receive_frame,
				 .context = &traffic };
	bool inward;

	if (argc != ARG_LOAD + LOAD_ARGUMENTS)
		errx(2, "usage: QMP-SOCKET LAN WAN " LOAD_USAGE);
	traffic.load = meter_load(&argv[ARG_LOAD]);
	inward = load_is_inward(&traffic.load);
	traffic.source = meter_socket(argv[inward ? ARG_WAN : ARG_LAN], 0);
	traffic.sink = meter_socket(argv[inward ? ARG_LAN : ARG_WAN], ETH_P_IP);

	course.sink = traffic.sink;
	bursts_measure(&course, argv[ARG_QMP], traffic.load.packets);
	return 0;
}
