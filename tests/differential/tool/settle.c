// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits until no packet is in flight, so that "nothing arrived" needs no timeout.
 *
 * A packet crosses each veth in a softirq of the CPU that sent it, and that CPU
 * serves its queues in turn. So while a datagram crosses a loopback device there,
 * every packet ahead of it makes a hop, however busy the machine is.
 */
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>

#include "traffic.h"

/* There and back is eight hops, and each may first need an ARP exchange. */
#define MAX_HOPS 32

static cpu_set_t allowed;
static int home_cpu, loopback;

static void move_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	must(sched_setaffinity(0, sizeof(only), &only), "sched_setaffinity");
}

void settle_init(void)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	union endpoint self = { .v4 = { AF_INET, .sin_port = htons(7) } };

	must(sched_getaffinity(0, sizeof(allowed), &allowed), "affinity");
	home_cpu = (int)must(sched_getcpu(), "sched_getcpu");
	move_to(home_cpu);

	must(unshare(CLONE_NEWNET), "unshare");
	loopback = bound_socket(AF_INET, IPPROTO_UDP, 7);
	must(ioctl(loopback, SIOCSIFFLAGS, &up), "lo");
	self.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	must(connect(loopback, &self.any, sizeof(self)), "connect");
}

void settle(void)
{
	char byte = 0;

	for (int hop = 0; hop < MAX_HOPS; hop++) {
		must(send(loopback, &byte, 1, 0), "send on lo");
		must(recv(loopback, &byte, 1, 0), "receive on lo");
	}
}

/* A timer's packet can wake a veth on another CPU, which then takes ours too. */
void settle_every_cpu(void)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (cpu != home_cpu && CPU_ISSET(cpu, &allowed)) {
			move_to(cpu);
			settle();
		}
	}
	move_to(home_cpu);
	settle();
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
