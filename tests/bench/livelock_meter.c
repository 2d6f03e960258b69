// SPDX-License-Identifier: GPL-2.0-only
/*
 * Floods the emulated board with one flow of the smallest frames, one for every
 * so many instructions that it runs, and reports what came out. The board must
 * not halt meanwhile, and must run only while this program sleeps.
 */
#include <err.h>
#include <time.h>
#include <unistd.h>

#include "frame.h"
#include "meter.h"
#include "qmp.h"

/* The NIC's receive ring: more at once would be lost whatever the board did. */
#define RING 32
/* The board's turns are made longer or shorter, to be worth about so many. */
#define STEP 6
#define SHORTEST_TURN_US 20
#define LONGEST_TURN_US 1000
#define PATIENCE_SECONDS 120

enum argument {
	ARG_QMP = 1,
	ARG_LAN,
	ARG_WAN,
	ARG_GAP,
	ARG_SPAN,
	ARG_COUNT,
};

static __u32 next_turn(__u32 turn_us, __u64 due)
{
	if (due > STEP && turn_us > SHORTEST_TURN_US)
		return turn_us - turn_us / 8;
	if (due < STEP && turn_us < LONGEST_TURN_US)
		return turn_us + 2;
	return turn_us;
}

int main(int argc, char *argv[])
{
	const struct load load = { .flows = 1, .bytes = ETH_ZLEN };
	const time_t deadline = time(NULL) + PATIENCE_SECONDS;
	__u64 arrivals[ARRIVAL_KINDS] = { 0 };
	__u64 start, passed = 0, slots = 0, sent = 0;
	__u32 gap, span, turn_us = SHORTEST_TURN_US;
	int lan, wan;
	FILE *qmp;

	if (argc != ARG_COUNT)
		errx(2,
		     "usage: QMP-SOCKET LAN WAN GAP SPAN, both in instructions");
	gap = meter_number(argv[ARG_GAP], 100, 1000000);
	span = meter_number(argv[ARG_SPAN], gap, 4000000000U);
	lan = meter_socket(argv[ARG_LAN], 0);
	wan = meter_socket(argv[ARG_WAN], ETH_P_IP);
	qmp = qmp_connect(argv[ARG_QMP]);

	start = qmp_instructions(qmp);
	while (passed < span) {
		const __u64 due = passed / gap - slots;
		const __u32 count = due < RING ? (__u32)due : RING;

		if (time(NULL) > deadline)
			errx(1, "the board has halted, or runs too slowly");
		if (count)
			meter_send(lan, &load, sent, count);
		sent += count;
		slots += due;
		turn_us = next_turn(turn_us, due);
		usleep(turn_us);
		passed = qmp_instructions(qmp) - start;
		meter_drain(wan, arrivals);
	}
	meter_report(passed, sent, arrivals);
	return 0;
}
