// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays a load through the emulated board, between two taps, and reports what it
 * cost and what came out. A load that is to be answered is not measured.
 */
#include <err.h>
#include <sys/socket.h>

#include "frame.h"
#include "meter.h"
#include "replay.h"

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_LOAD,
	ARG_PACE = ARG_LOAD + LOAD_ARGUMENTS,
	ARG_COUNT = ARG_PACE + PACE_ARGUMENTS,
};

struct traffic {
	struct load load;
	int source, sink;
};

static void send_frames(const void *context, __u64 first, __u32 count)
{
	const struct traffic *traffic = context;

	meter_send(traffic->source, &traffic->load, first, count);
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

static void answer_each(const struct traffic *traffic)
{
	for (__u32 sent = 0; sent < traffic->load.packets; sent++) {
		send_frames(traffic, sent, 1);
		if (!await_frame(traffic->sink))
			errx(1, "nothing comes through the board");
		receive_frame(traffic);
	}
}

int main(int argc, char *argv[])
{
	struct traffic traffic;
	struct replay replay = { .send = send_frames,
				 .receive = receive_frame,
				 .context = &traffic };

	if (argc != ARG_COUNT)
		errx(2, "usage: QMP-SOCKET LAN WAN " LOAD_USAGE " " PACE_USAGE);
	traffic.load = meter_load(&argv[ARG_LOAD]);
	replay.inward = load_is_inward(&traffic.load);
	traffic.source =
		meter_socket(argv[replay.inward ? ARG_WAN : ARG_LAN], 0);
	replay.sink = traffic.sink =
		meter_socket(argv[replay.inward ? ARG_LAN : ARG_WAN], ETH_P_IP);

	if (traffic.load.kind == LOAD_ANSWER)
		answer_each(&traffic);
	else
		replay_measure(&replay, argv[ARG_QMP], traffic.load.packets,
			       &argv[ARG_PACE]);
	return 0;
}
