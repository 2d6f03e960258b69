// SPDX-License-Identifier: GPL-2.0-only
#include "instance/monitor.h"

#include <signal.h>
#include <sys/prctl.h>

#include "datapath/clock.h"
#include "instance/follow.h"
#include "instance/install.h"
#include "instance/lock.h"
#include "instance/mtus.h"
#include "instance/pins.h"
#include "instance/publish.h"
#include "instance/switches.h"
#include "kernel/changes.h"
#include "report.h"

/* Flows expire without it; the sweep frees their ports sooner. */
#define ROUND_MS 5000
/* With every interface gone, only this process keeps the namespace alive. */
#define ORPHAN_SECONDS 10
/* Between tries at a larger shape, if memory was short. */
#define REFIT_SECONDS 60
/* The least time between two looks at a network that keeps changing. */
#define SETTLE_MS 20
#define LONGEST_REST_MS 500
#define UNSETTLED_MS 400

struct monitor {
	struct instance *instance;
	struct listener listener;
	struct outlook outlook;
	int lock_fd;
	uint32_t generation;
	uint32_t round_began;
	uint32_t last_attached;
	uint32_t next_refit;
	uint32_t quiet_digest;
	/* These stay set until a look succeeds. */
	bool network_is_stale;
	bool mtus_are_stale;
};

static void monitor_close(struct monitor *monitor)
{
	free_instance(&monitor->instance);
	listener_close(&monitor->listener);
	close_fd(&monitor->lock_fd);
}

static int adopt_instance(struct monitor *monitor)
{
	const struct shape shape = maps_shape(&monitor->instance->maps);

	monitor->generation = monitor->instance->record.generation;
	monitor->network_is_stale = monitor->mtus_are_stale = true;
	listener_close(&monitor->listener);
	return listener_open(&monitor->listener, shape.layered, shape.tunnels);
}

static int round_left_ms(const struct monitor *monitor)
{
	const uint32_t passed = clock_milliseconds() - monitor->round_began;

	return passed < ROUND_MS ? (int)(ROUND_MS - passed) : 0;
}

static bool round_is_due(const struct monitor *monitor)
{
	return !round_left_ms(monitor);
}

/*
 * An event means a fresh look at everything, so lost ones do not matter. Routes
 * are many and change often: but for default routes, they count only for MTUs,
 * and beneath tunnels.
 */
static void wait_for_change(struct monitor *monitor)
{
	const struct instance *instance = monitor->instance;
	const bool tunnels = maps_shape(&instance->maps).tunnels;
	const bool soon = monitor->outlook.unsettled;
	bool network = false, mtus = false;

	while (!network && !mtus && !round_is_due(monitor)) {
		const struct changes changes = listener_wait(
			&monitor->listener,
			soon ? UNSETTLED_MS : round_left_ms(monitor));

		network = changes.links || (tunnels && changes.routes) || soon;
		monitor->outlook.lost_filters |= changes.lost_filters;
		mtus = changes.route_mtus ||
		       ((changes.routes || changes.links) &&
			has_route_mtus(instance));
	}
	monitor->network_is_stale |= network;
	monitor->mtus_are_stale |= mtus;
}

static bool is_orphan(struct monitor *monitor)
{
	for_each_link(attachment, monitor->instance)
		if (attachment->ifindex)
			monitor->last_attached = clock_seconds();
	return clock_seconds() - monitor->last_attached >= ORPHAN_SECONDS;
}

static void notice_quiet_changes(struct monitor *monitor)
{
	const uint32_t digest = quiet_digest(monitor->outlook.has_fou);

	monitor->network_is_stale |= digest != monitor->quiet_digest;
	monitor->quiet_digest = digest;
}

static void look(struct monitor *monitor)
{
	if (monitor->network_is_stale)
		monitor->network_is_stale =
			follow_network(monitor->instance, &monitor->outlook);
	if (monitor->mtus_are_stale)
		monitor->mtus_are_stale = publish_mtus(monitor->instance);
}

static int refit(struct monitor *monitor)
{
	int error;

	if (install_larger(&monitor->instance, &monitor->outlook.shape)) {
		monitor->next_refit = clock_seconds() + REFIT_SECONDS;
		return 0;
	}
	error = adopt_instance(monitor);
	monitor->outlook.unsettled = true;
	monitor->outlook.outgrown = false;
	return error;
}

/* Returns false when there is no more to do. */
static bool take_turn(struct monitor *monitor)
{
	struct instance *instance = monitor->instance;
	const bool layered = maps_shape(&instance->maps).layered;

	if (instance_read_record(instance) ||
	    instance->record.generation != monitor->generation)
		return false;
	if (layered && round_is_due(monitor))
		notice_quiet_changes(monitor);
	look(monitor);
	if (layered && !monitor->network_is_stale)
		publish_heartbeat(instance);
	if (monitor->outlook.outgrown &&
	    clock_seconds() >= monitor->next_refit && refit(monitor))
		return false;
	if (is_orphan(monitor)) {
		switches_restore(&monitor->instance->record, 0);
		pins_remove(&monitor->instance->maps);
		lock_remove();
		return false;
	}
	return true;
}

static void end_round(struct monitor *monitor)
{
	monitor->round_began = clock_milliseconds();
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
	monitor->round_began = clock_milliseconds();
	monitor->last_attached = clock_seconds();
	return adopt_instance(monitor);
}

/* As long as it has worked, so that a restless network leaves the CPU to others. */
static void rest(uint32_t worked_ms)
{
	if (worked_ms > LONGEST_REST_MS)
		worked_ms = LONGEST_REST_MS;
	usleep(1000 * (worked_ms > SETTLE_MS ? worked_ms : SETTLE_MS));
}

int monitor_run(void)
{
	struct monitor monitor CLEANUP(monitor_close) = { .lock_fd = -1 };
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
		const bool due = round_is_due(&monitor);
		const uint32_t began = clock_milliseconds();

		error = lock_take_turn(monitor.lock_fd);
		running = !error && take_turn(&monitor);
		lock_end_turn(monitor.lock_fd);
		if (running) {
			rest(clock_milliseconds() - began);
			if (due)
				end_round(&monitor);
			wait_for_change(&monitor);
		}
	}
	return error;
}
