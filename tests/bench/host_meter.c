// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends bursts through a router in another namespace and reports the CPU time,
 * in nanoseconds, of the NAPI thread that forwarded them.
 *
 * The meter, the router's thread and the sink's thread must share one CPU and
 * one SCHED_FIFO priority. Each then runs until it has nothing left to do, so
 * the router always finds a whole burst in its ring.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <bpf/libbpf.h>

#include "meter.h"
#include "peers.h"

/* The router takes one turn and the sink the next; two more are a margin. */
#define TURNS_PER_BURST 4

enum argument {
	ARG_OBJECT = 1,
	ARG_SPARE,
	ARG_FEED,
	ARG_LAN,
	ARG_SINK,
	ARG_ROUTER_PID,
	ARG_LOAD,
};

/* The link, and with it the attachment, lasts until the process ends. */
static void attach(const struct bpf_object *object, const char *name,
		   const char *interface)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(object, name);

	if (!program ||
	    !bpf_program__attach_xdp(program, (int)meter_ifindex(interface)))
		err(1, "cannot attach %s to %s", name, interface);
}

static const struct peers *peers_start(char *const argv[], bool answering)
{
	struct bpf_object *object = bpf_object__open(argv[ARG_OBJECT]);
	struct peers *peers;

	if (!object || bpf_object__load(object))
		err(1, "cannot load %s", argv[ARG_OBJECT]);

	peers = mmap(NULL, sizeof(*peers), PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_object__find_map_fd_by_name(object, "bench_peers"), 0);
	if (peers == MAP_FAILED)
		err(1, "cannot map the sink's counters");
	peers->lan_ifindex = meter_ifindex(argv[ARG_LAN]);
	peers->answering = answering;

	attach(object, "bench_feed", argv[ARG_FEED]);
	attach(object, "bench_sink", argv[ARG_SINK]);
	return peers;
}

static __u64 send_load(int fd, const struct load *load)
{
	__u64 sent;

	for (sent = 0; sent < load->packets; sent += MAX_BURST) {
		meter_send(fd, load, sent, MAX_BURST);
		for (__u32 turn = 0; turn < TURNS_PER_BURST; turn++)
			sched_yield();
	}
	return sent;
}

/* Exact for a thread that is asleep, as the router's is between bursts. */
static __u64 cpu_time(__u32 pid)
{
	char path[32], line[80];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/schedstat", pid);
	file = fopen(path, "re");
	if (!file || !fgets(line, sizeof(line), file) || fclose(file))
		err(1, "%s", path);
	return strtoull(line, NULL, 10);
}

int main(int argc, char *argv[])
{
	const struct peers *peers;
	struct load load;
	__u64 start, sent;
	__u32 router;
	int fd;

	if (argc != ARG_LOAD + LOAD_ARGUMENTS)
		errx(2, "usage: OBJECT SPARE FEED LAN SINK PID " LOAD_USAGE);
	router = meter_number(argv[ARG_ROUTER_PID], 1, INT32_MAX);
	load = meter_load(&argv[ARG_LOAD]);

	peers = peers_start(argv, load.answered);
	fd = meter_socket(argv[ARG_SPARE], 0);

	start = cpu_time(router);
	sent = send_load(fd, &load);
	meter_report(cpu_time(router) - start, sent, peers->arrivals);
	return 0;
}
