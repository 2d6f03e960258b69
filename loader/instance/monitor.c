// SPDX-License-Identifier: GPL-2.0-only
#include "instance/monitor.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <linux/rtnetlink.h>

#include "datapath/clock.h"
#include "instance/follow.h"
#include "instance/lock.h"
#include "instance/mtus.h"
#include "instance/pins.h"
#include "kernel/driver.h"
#include "kernel/routes.h"
#include "report.h"

/* Flows expire without it; the sweep frees their ports sooner. */
#define SWEEP_SECONDS 5
/* With every interface gone, only this process keeps the namespace alive. */
#define ORPHAN_SECONDS 10
/* The least time between two looks at a network that keeps changing. */
#define SETTLE_US 20000

enum {
	LINK_EVENTS,
	DRIVER_EVENTS,
	ROUTE_EVENTS,
	EVENT_SOCKETS
};

struct monitor {
	struct instance *instance;
	struct nl_sock *sockets[EVENT_SOCKETS];
	struct pollfd events[EVENT_SOCKETS];
	int lock_fd;
	uint32_t generation;
	uint32_t swept;
	uint32_t last_attached;
	/* These stay set until a look succeeds. */
	bool network_is_stale;
	bool mtus_are_stale;
};

static void monitor_close(struct monitor *monitor)
{
	free_instance(&monitor->instance);
	for (size_t i = 0; i < ARRAY_SIZE(monitor->sockets); i++)
		free_socket(&monitor->sockets[i]);
	close_fd(&monitor->lock_fd);
}

static int listen_for_changes(struct monitor *monitor)
{
	struct nl_sock **sockets = monitor->sockets;
	const int driver_group = driver_event_group();

	sockets[LINK_EVENTS] = netlink_connect(NETLINK_ROUTE);
	sockets[DRIVER_EVENTS] = netlink_connect(NETLINK_GENERIC);
	sockets[ROUTE_EVENTS] = netlink_connect(NETLINK_ROUTE);
	if (!sockets[LINK_EVENTS] || !sockets[DRIVER_EVENTS] ||
	    !sockets[ROUTE_EVENTS] ||
	    nl_socket_add_membership(sockets[ROUTE_EVENTS],
				     RTNLGRP_IPV4_ROUTE) ||
	    nl_socket_add_memberships(sockets[LINK_EVENTS], RTNLGRP_LINK,
				      RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_NETCONF,
				      RTNLGRP_TC, 0) ||
	    (driver_group > 0 &&
	     nl_socket_add_membership(sockets[DRIVER_EVENTS], driver_group)))
		return fail(-EIO, "cannot listen for network changes");
	for (size_t i = 0; i < ARRAY_SIZE(monitor->events); i++)
		monitor->events[i] = (struct pollfd){
			.fd = nl_socket_get_fd(sockets[i]),
			.events = POLLIN,
		};
	return 0;
}

static bool drain(const struct pollfd *events)
{
	char byte;

	while (events->revents &&
	       (recv(events->fd, &byte, 1, MSG_DONTWAIT) >= 0 ||
		errno == ENOBUFS))
		;
	return events->revents;
}

/*
 * An event means a fresh look at everything, so lost ones do not matter. Routes
 * are many and change often: they are read only where an MTU is at stake.
 */
static void wait_for_change(struct monitor *monitor)
{
	const struct pollfd *events = monitor->events;

	if (poll(monitor->events, EVENT_SOCKETS, SWEEP_SECONDS * 1000) <= 0)
		return;
	monitor->network_is_stale |= drain(&events[LINK_EVENTS]);
	monitor->network_is_stale |= drain(&events[DRIVER_EVENTS]);
	monitor->mtus_are_stale |=
		route_events_touch_mtu(monitor->sockets[ROUTE_EVENTS]) ||
		has_route_mtus(monitor->instance);
}

static bool is_orphan(struct monitor *monitor)
{
	const struct xnat_attachment *attachment;

	for_each_attachment(attachment, monitor->instance)
		if (attachment->ifindex)
			monitor->last_attached = clock_seconds();
	return clock_seconds() - monitor->last_attached >= ORPHAN_SECONDS;
}

/* Returns false when there is no more to do. */
static bool take_turn(struct monitor *monitor)
{
	struct instance *instance = monitor->instance;

	if (instance_read_record(instance) ||
	    instance->record.generation != monitor->generation)
		return false;
	if (monitor->network_is_stale)
		monitor->network_is_stale = follow_network(instance);
	if (monitor->mtus_are_stale)
		monitor->mtus_are_stale = publish_mtus(instance);
	if (is_orphan(monitor)) {
		pins_remove(&instance->maps);
		lock_remove();
		return false;
	}
	return true;
}

static void sweep_if_due(struct monitor *monitor)
{
	if (clock_seconds() - monitor->swept < SWEEP_SECONDS)
		return;
	monitor->swept = clock_seconds();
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
	monitor->swept = monitor->last_attached = clock_seconds();
	return listen_for_changes(monitor);
}

int monitor_run(void)
{
	struct monitor monitor CLEANUP(monitor_close) = {
		.lock_fd = -1, .network_is_stale = true, .mtus_are_stale = true
	};
	bool running = true;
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
		running = !error && take_turn(&monitor);
		lock_end_turn(monitor.lock_fd);
		if (running) {
			sweep_if_due(&monitor);
			usleep(SETTLE_US);
			wait_for_change(&monitor);
		}
	}
	return error;
}
