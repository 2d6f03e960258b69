// SPDX-License-Identifier: GPL-2.0-only
/*
 * Offers one flow at a steady rate to a router between two NICs, and prints how
 * many packets a second came out of it.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <linux/if_packet.h>

#include "frame.h"
#include "meter.h"

#define SECOND 1000000000ULL
#define STEP 4
#define PATIENCE_MS 2000

enum argument {
	ARG_LAN = 1,
	ARG_WAN,
	ARG_BYTES,
	ARG_RATE,
	ARG_SECONDS,
	ARG_COUNT,
};

static __u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (__u64)time.tv_sec * SECOND + (__u64)time.tv_nsec;
}

/* A fast path takes only a flow that has been answered. */
static void establish(int lan, int wan, const struct load *load)
{
	struct pollfd ready = { .fd = wan, .events = POLLIN };
	struct frame frame;
	ssize_t size;

	meter_send(lan, load, 0, 1);
	do {
		if (poll(&ready, 1, PATIENCE_MS) != 1)
			errx(1, "nothing comes through the router");
		size = recv(wan, &frame, sizeof(frame), 0);
	} while (size < 0 ||
		 frame_judge(&frame, (size_t)size) == ARRIVAL_UNRELATED);
	frame_reverse(&frame);
	if (send(wan, &frame, (size_t)size, 0) != size)
		err(1, "cannot answer");
}

static bool sink_has_overflowed(int wan)
{
	struct tpacket_stats stats;
	socklen_t size = sizeof(stats);

	return getsockopt(wan, SOL_PACKET, PACKET_STATISTICS, &stats, &size) ||
	       stats.tp_drops;
}

int main(int argc, char *argv[])
{
	__u64 arrivals[ARRIVAL_KINDS] = { 0 };
	__u64 rate, seconds, start, passed = 0, sent = 0;
	struct load load = { .flows = 1 };
	int lan, wan;

	if (argc != ARG_COUNT)
		errx(2, "usage: LAN WAN BYTES PACKETS-A-SECOND SECONDS");
	load.bytes = meter_number(argv[ARG_BYTES], ETH_ZLEN, ETH_FRAME_LEN);
	rate = meter_number(argv[ARG_RATE], 1000, 1000000);
	seconds = meter_number(argv[ARG_SECONDS], 1, 60);
	lan = meter_socket(argv[ARG_LAN], 0);
	wan = meter_socket(argv[ARG_WAN], ETH_P_IP);

	establish(lan, wan, &load);
	for (start = now(); passed < seconds * SECOND; passed = now() - start) {
		if (sent + STEP <= passed * rate / SECOND) {
			meter_send(lan, &load, sent, STEP);
			sent += STEP;
		}
		meter_drain(wan, arrivals);
	}
	if (arrivals[ARRIVAL_DAMAGED])
		errx(1, "%llu packets were damaged", arrivals[ARRIVAL_DAMAGED]);
	if (sent * 100 < rate * seconds * 99 || sink_has_overflowed(wan))
		errx(1, "this machine cannot keep that rate");
	printf("%llu\n",
	       (arrivals[ARRIVAL_TRANSLATED] + arrivals[ARRIVAL_UNTRANSLATED]) /
		       seconds);
	return 0;
}
