// SPDX-License-Identifier: GPL-2.0-only
#include "instance/monitor.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

#include <linux/rtnetlink.h>

#include "instance/follow.h"
#include "instance/lock.h"
#include "instance/pins.h"
#include "kernel/driver.h"
#include "kernel/netlink.h"
#include "report.h"

/* Flows expire without it; the sweep frees their ports sooner. */
#define SWEEP_SECONDS 5
/* With every interface gone, only this process keeps the namespace alive. */
#define ORPHAN_SECONDS 10
/* The least time between two looks at a network that keeps changing. */
#define SETTLE_US 20000

struct monitor {
	struct instance *instance;
	struct nl_sock *sockets[2];
	struct pollfd events[2];
	int lock_fd;
	uint32_t generation;
	time_t swept;
	time_t last_attached;
};

static void monitor_close(struct monitor *monitor)
{
	free_instance(&monitor->instance);
	for (size_t i = 0; i < ARRAY_SIZE(monitor->sockets); i++)
		free_socket(&monitor->sockets[i]);
	close_fd(&monitor->lock_fd);
}

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static int listen_for_changes(struct monitor *monitor)
{
	struct nl_sock **sockets = monitor->sockets;
	const int driver_group = driver_event_group();

	sockets[0] = netlink_connect(NETLINK_ROUTE);
	sockets[1] = netlink_connect(NETLINK_GENERIC);
	if (!sockets[0] || !sockets[1] ||
	    nl_socket_add_memberships(sockets[0], RTNLGRP_LINK,
				      RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_NETCONF,
				      RTNLGRP_TC, 0) ||
	    (driver_group > 0 &&
	     nl_socket_add_membership(sockets[1], driver_group)))
		return fail(-EIO, "cannot listen for network changes");
	for (size_t i = 0; i < ARRAY_SIZE(monitor->events); i++)
		monitor->events[i] = (struct pollfd){
			.fd = nl_socket_get_fd(sockets[i]),
			.events = POLLIN,
		};
	return 0;
}

/* Any event means a fresh look at everything, so lost ones do not matter. */
static bool wait_for_change(struct monitor *monitor)
{
	char byte;

	if (poll(monitor->events, ARRAY_SIZE(monitor->events),
		 SWEEP_SECONDS * 1000) <= 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(monitor->events); i++)
		while (recv(monitor->events[i].fd, &byte, 1, MSG_DONTWAIT) >=
			       0 ||
		       errno == ENOBUFS)
			;
	return true;
}

static bool is_orphan(struct monitor *monitor)
{
	const struct xnat_attachment *attachment;

	for_each_attachment(attachment, monitor->instance)
		if (attachment->ifindex)
			monitor->last_attached = seconds_now();
	return seconds_now() - monitor->last_attached >= ORPHAN_SECONDS;
}

/* Returns false when there is no more to do. `*stale` stays set on failure. */
static bool take_turn(struct monitor *monitor, bool *stale)
{
	struct instance *instance = monitor->instance;

	if (instance_read_record(instance) ||
	    instance->record.generation != monitor->generation)
		return false;
	if (*stale)
		*stale = follow_network(instance);
	if (is_orphan(monitor)) {
		pins_remove(&instance->maps);
		lock_remove();
		return false;
	}
	return true;
}

static void sweep_if_due(struct monitor *monitor)
{
	if (seconds_now() - monitor->swept < SWEEP_SECONDS)
		return;
	monitor->swept = seconds_now();
	if (!instance_open_table(monitor->instance))
		table_sweep(&monitor->instance->table);
}

static int monitor_open(struct monitor *monitor)
{
	struct network network AUTO_NETWORK = {};
	int error = instance_require(&monitor->instance, &network);

	if (error)
		return error;
	monitor->lock_fd = lock_as_monitor();
	if (monitor->lock_fd < 0)
		return monitor->lock_fd;
	monitor->generation = monitor->instance->record.generation;
	monitor->swept = monitor->last_attached = seconds_now();
	return listen_for_changes(monitor);
}

int monitor_run(void)
{
	struct monitor monitor CLEANUP(monitor_close) = { .lock_fd = -1 };
	bool stale = true, running = true;
	int error;

	prctl(PR_SET_NAME, "xnat");
	signal(SIGPIPE, SIG_IGN);
	error = monitor_open(&monitor);
	if (error)
		return error;
	puts("following addresses and links");
	fflush(stdout);
	report_to_syslog();

	while (running) {
		error = lock_take_turn(monitor.lock_fd);
		running = !error && take_turn(&monitor, &stale);
		lock_end_turn(monitor.lock_fd);
		if (running) {
			sweep_if_due(&monitor);
			usleep(SETTLE_US);
			stale |= wait_for_change(&monitor);
		}
	}
	return error;
}
