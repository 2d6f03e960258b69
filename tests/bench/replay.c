// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "meter.h"
#include "qmp.h"
#include "replay.h"

/* The emulator may be waiting for a CPU, so give up on it only late. */
#define FRAME_PATIENCE_MS 2000
#define RUN_PATIENCE_SECONDS 600
#define POLL_US 2000
/* By the board's clock: time for the last frame to cross both rings. */
#define DRAIN_NS 12000000
/* The sink is read only afterwards. */
#define SINK_BYTES (256 << 20)

bool await_frame(int fd)
{
	struct pollfd waiting = { .fd = fd, .events = POLLIN };

	return poll(&waiting, 1, FRAME_PATIENCE_MS) == 1;
}

static void await_counter(FILE *qmp, const char *nic, const char *name,
			  __u64 least, __u64 most)
{
	const time_t deadline = time(NULL) + RUN_PATIENCE_SECONDS;
	__u64 value;

	while ((value = qmp_counter(qmp, nic, name)) < least || value > most) {
		if (time(NULL) > deadline)
			errx(1, "%s's %s stays at %llu", nic, name, value);
		usleep(POLL_US);
	}
}

static void queue_load(const struct replay *replay, FILE *qmp, const char *nic,
		       __u32 packets)
{
	for (__u32 sent = 0, count; sent < packets; sent += count) {
		count = packets - sent < MAX_BURST ? packets - sent : MAX_BURST;
		replay->send(replay->context, sent, count);
		/* The tap's own queue is short. */
		await_counter(qmp, nic, "backlog", sent + count, UINT64_MAX);
	}
}

static void set_pace(FILE *qmp, const char *nic, __u32 burst, __u32 period)
{
	qmp_set(qmp, nic, "burst", burst);
	qmp_set(qmp, nic, "period", period);
}

/* Returns how many other frames, such as the router's own, came amid the load. */
static __u64 judge_sink(const struct replay *replay,
			__u64 arrivals[ARRIVAL_KINDS])
{
	struct pollfd waiting = { .fd = replay->sink, .events = POLLIN };
	__u64 before = 0, amid = 0;
	bool begun = false;

	while (poll(&waiting, 1, 0) == 1) {
		const enum arrival arrival = replay->receive(replay->context);

		arrivals[arrival]++;
		if (arrival == ARRIVAL_UNRELATED)
			continue;
		if (!begun)
			before = arrivals[ARRIVAL_UNRELATED];
		begun = true;
		amid = arrivals[ARRIVAL_UNRELATED] - before;
	}
	return amid;
}

static __u64 of_both(FILE *qmp, const char *name)
{
	return qmp_counter(qmp, "eth0", name) + qmp_counter(qmp, "eth1", name);
}

void replay_measure(const struct replay *replay, const char *qmp_path,
		    __u32 packets, char *const pace[PACE_ARGUMENTS])
{
	const char *ingress = replay->inward ? "eth1" : "eth0";
	const char *egress = replay->inward ? "eth0" : "eth1";
	__u64 arrivals[ARRIVAL_KINDS] = { 0 }, others;
	FILE *qmp = qmp_connect(qmp_path);

	if (setsockopt(replay->sink, SOL_SOCKET, SO_RCVBUFFORCE,
		       &(int){ SINK_BYTES }, sizeof(int)))
		err(1, "cannot enlarge the sink");
	await_counter(qmp, ingress, "running", 0, 0);
	qmp_set(qmp, ingress, "paused", 1);
	set_pace(qmp, ingress, meter_number(pace[0], 1, 1000),
		 meter_number(pace[1], 0, 1000000000));
	queue_load(replay, qmp, ingress, packets);

	qmp_set(qmp, ingress, "counters", 0);
	qmp_set(qmp, egress, "counters", 0);
	qmp_set(qmp, ingress, "paused", 0);
	await_counter(qmp, ingress, "running", 0, 0);
	await_counter(qmp, ingress, "ns",
		      qmp_counter(qmp, ingress, "ns") + DRAIN_NS, UINT64_MAX);
	set_pace(qmp, ingress, 1, 0);

	others = judge_sink(replay, arrivals);
	meter_print_sample(qmp_counter(qmp, ingress, "run_instructions"),
			   packets, arrivals);
	printf(",\"ns\":%llu,\"others\":%llu,\"interrupts\":%llu,\"reads\":%llu,"
	       "\"queue_ns\":%llu}\n",
	       qmp_counter(qmp, ingress, "run_ns"), others,
	       of_both(qmp, "interrupts"), of_both(qmp, "reads"),
	       qmp_counter(qmp, egress, "tx_queue_ns"));
}
