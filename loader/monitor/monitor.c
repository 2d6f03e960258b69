// SPDX-License-Identifier: GPL-2.0-only
#include "monitor/monitor.h"

#include <signal.h>
#include <sys/prctl.h>

#include "apply/load.h"
#include "apply/publish.h"
#include "apply/publish_mtus.h"
#include "apply/sysctls.h"
#include "apply/unload.h"
#include "datapath/clock.h"
#include "kernel/listener.h"
#include "kernel/privilege.h"
#include "monitor/reconcile.h"
#include "monitor/service.h"
#include "state/lock.h"
#include "state/pins.h"
#include "state/undo_log.h"
#include "util/report.h"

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

/* How a turn ends, unless with an error. */
enum {
	CARRY_ON,
	FINISHED,
	REPLACED,
};

struct monitor {
	struct instance *instance;
	struct listener listener;
	struct outlook outlook;
	bool is_service;
	int lock_fd;
	int signal_fd; /* the service's, or -1 */
	uint32_t stamp;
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
	close_fd(&monitor->signal_fd);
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
	bool network = false, mtus = false, woken = false;

	while (!network && !mtus && !woken && !round_is_due(monitor)) {
		const struct changes changes = listener_wait(
			&monitor->listener, monitor->signal_fd,
			soon ? UNSETTLED_MS : round_left_ms(monitor));

		woken = changes.woken;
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
	if (clock_seconds() < monitor->next_refit)
		return CARRY_ON;
	if (install_larger(&monitor->instance, &monitor->outlook.shape)) {
		monitor->next_refit = clock_seconds() + REFIT_SECONDS;
		return CARRY_ON;
	}
	if (monitor->is_service)
		return REPLACED;
	monitor->outlook.unsettled = true;
	monitor->outlook.outgrown = false;
	return adopt_instance(monitor);
}

static int abandon(struct monitor *monitor)
{
	switches_restore(&monitor->instance->record, 0);
	pins_remove(&monitor->instance->maps);
	ledger_end(true);
	lock_remove();
	return monitor->is_service
		       ? fail(-ENODEV, "all of the interfaces are gone")
		       : FINISHED;
}

static int follow(struct monitor *monitor)
{
	const struct instance *instance = monitor->instance;
	const bool layered = maps_shape(&instance->maps).layered;

	if (layered && round_is_due(monitor))
		notice_quiet_changes(monitor);
	look(monitor);
	if (layered && !monitor->network_is_stale)
		publish_heartbeat(instance);
	if (is_orphan(monitor))
		return abandon(monitor);
	return monitor->outlook.outgrown ? refit(monitor) : CARRY_ON;
}

static bool is_replaced(struct monitor *monitor)
{
	struct instance *instance = monitor->instance;

	return lock_read_stamp(monitor->lock_fd) != monitor->stamp ||
	       instance_read_record(instance) ||
	       instance->record.generation != monitor->generation;
}

/* Until that succeeds it follows the network still, if it has the programs to. */
static int mend_killed_load(struct monitor *monitor)
{
	const struct tc_programs programs = monitor->instance->programs;

	if (clock_seconds() >= monitor->next_refit) {
		warn("a load was interrupted; attaching the running settings again");
		return refit(monitor);
	}
	return programs.ingress_fd < 0 || programs.egress_fd < 0
		       ? CARRY_ON
		       : follow(monitor);
}

static int take_turn(struct monitor *monitor)
{
	const enum intent unfinished = ledger_intent();
	bool found;

	if (lock_is_removed(monitor->lock_fd) ||
	    lock_has_service(monitor->lock_fd))
		return FINISHED;
	if (unfinished == INTENT_UNLOAD)
		return uninstall(monitor->lock_fd, &found) ?: FINISHED;
	if (!monitor->instance->loaded) {
		lock_remove();
		return FINISHED;
	}
	if (is_replaced(monitor))
		return REPLACED;
	return unfinished ? mend_killed_load(monitor) : follow(monitor);
}

static void end_round(struct monitor *monitor)
{
	monitor->round_began = clock_milliseconds();
	if (!instance_open_table(monitor->instance))
		table_sweep(&monitor->instance->table);
}

/* The caller has the turn. */
static int find_instance(struct monitor *monitor)
{
	if (monitor->instance)
		instance_free(monitor->instance);
	monitor->outlook = (struct outlook){};
	monitor->stamp = lock_read_stamp(monitor->lock_fd);
	return instance_find(&monitor->instance, NULL)
		       ?: adopt_instance(monitor);
}

static int open_as_service(struct monitor *monitor)
{
	int error = service_resume(&monitor->lock_fd, &monitor->signal_fd) ?: lock_succeed_monitor(monitor->lock_fd)
				?: lock_take_turn(monitor->lock_fd)
				?: find_instance(monitor);

	if (!error)
		service_announce();
	return error;
}

/* The load that starts it has the turn, and waits for the line. */
static int open_in_background(struct monitor *monitor)
{
	int error = instance_require(&monitor->instance, NULL);

	if (error)
		return error;
	monitor->lock_fd = lock_as_monitor();
	error = monitor->lock_fd < 0 ? monitor->lock_fd
				     : adopt_instance(monitor);
	if (error)
		return error;
	puts("following addresses and links");
	fflush(stdout);
	report_to_syslog();
	monitor->stamp = lock_read_stamp(monitor->lock_fd);
	return 0;
}

/* As long as it has worked, so that a restless network leaves the CPU to others. */
static void rest(uint32_t worked_ms)
{
	usleep(1000 * MAX(MIN(worked_ms, LONGEST_REST_MS), SETTLE_MS));
}

/* The turn is kept while the instance is found anew, across an exec too. */
static int serve_turn(struct monitor *monitor)
{
	int result = lock_take_turn(monitor->lock_fd) ?: take_turn(monitor);

	while (result == REPLACED)
		result = monitor->is_service
				 ? service_execute()
				 : find_instance(monitor) ?: take_turn(monitor);
	lock_end_turn(monitor->lock_fd);
	return result;
}

static int obey_signal(const struct monitor *monitor)
{
	const int number = service_next_signal(monitor->signal_fd);

	if (!number || lock_is_removed(monitor->lock_fd))
		return CARRY_ON;
	if (number == SIGHUP) {
		service_reload();
		return CARRY_ON;
	}
	inform("stopping; the programs stay attached until 'xnat unload'");
	return FINISHED;
}

static int watch(struct monitor *monitor)
{
	int result = CARRY_ON;

	monitor->round_began = clock_milliseconds();
	monitor->last_attached = clock_seconds();
	while (result == CARRY_ON) {
		const bool due = round_is_due(monitor);
		const uint32_t began = clock_milliseconds();

		result = serve_turn(monitor);
		if (result != CARRY_ON)
			break;
		rest(clock_milliseconds() - began);
		if (due)
			end_round(monitor);
		wait_for_change(monitor);
		result = obey_signal(monitor);
	}
	return result < 0 ? result : 0;
}

int monitor_run(void)
{
	struct monitor monitor CLEANUP(monitor_close) = {
		.is_service = service_is_inherited(),
		.lock_fd = -1,
		.signal_fd = -1,
	};
	const int error = privilege_drop();

	if (error)
		return fail_with(error, "cannot give up capabilities");
	prctl(PR_SET_NAME, "xnat");
	signal(SIGPIPE, SIG_IGN);
	return (monitor.is_service ? open_as_service(&monitor)
				   : open_in_background(&monitor))
		       ?: watch(&monitor);
}
