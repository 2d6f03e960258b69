// SPDX-License-Identifier: GPL-2.0-only
/* The monitor's event loop. */
#include "monitor/monitor.h"

#include <sys/prctl.h>

#include "apply/attach_tc.h"
#include "apply/load.h"
#include "apply/publish.h"
#include "apply/publish_mtus.h"
#include "apply/sysctls.h"
#include "apply/unload.h"
#include "datapath/clock.h"
#include "kernel/listener.h"
#include "kernel/privilege.h"
#include "kernel/tcx.h"
#include "monitor/firewall.h"
#include "monitor/reconcile.h"
#include "monitor/service.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/pins.h"
#include "state/undo_log.h"
#include "util/report.h"

/* Flows expire without it; collecting them each tick frees their ports sooner. */
#define TICK_MS 5000
/* A tick, and the time that a step may take. */
#define WATCH_SECONDS 7
/* So many apart, every route is looked up again, for what changes with no event. */
#define TICKS_PER_REFRESH 12
/* With every interface gone, only this process keeps the namespace alive. */
#define ORPHAN_SECONDS 10
/* Between attempts to reload with a larger profile, if memory was short. */
#define RELOAD_RETRY_SECONDS 60
/* The least time between two reconciliations, if the network keeps changing. */
#define MIN_BACKOFF_MS 20
#define MAX_BACKOFF_MS 500
#define RETRY_MS 400
/* The kernel sends no event when a tcx chain changes. */
#define TCX_POLL_MS 100

/* How a step ends, unless with an error. */
enum {
	KEEP_RUNNING,
	FINISHED,
	REPLACED,
};

struct monitor {
	struct instance *instance;
	struct listener listener;
	struct reconcile_state pending;
	struct firewall firewall;
	bool is_service;
	int lock_fd;
	int signal_fd; /* the service's, or -1 */
	uint32_t serial;
	uint32_t generation;
	uint32_t ticks;
	uint32_t tick_began;
	uint32_t last_attached;
	uint32_t next_reload;
	uint32_t silent_state_digest;
	/* These stay set until reconciling succeeds. */
	bool network_is_stale;
	bool mtus_are_stale;
};

static void monitor_close(struct monitor *monitor)
{
	free_instance(&monitor->instance);
	listener_close(&monitor->listener);
	firewall_close(&monitor->firewall);
	close_fd(&monitor->lock_fd);
	close_fd(&monitor->signal_fd);
}

static int adopt_instance(struct monitor *monitor)
{
	const struct profile profile = maps_profile(&monitor->instance->maps);

	monitor->generation = monitor->instance->record.generation;
	monitor->network_is_stale = monitor->mtus_are_stale = true;
	listener_close(&monitor->listener);
	firewall_close(&monitor->firewall);
	return listener_open(&monitor->listener, profile.encap);
}

static int tick_left_ms(const struct monitor *monitor)
{
	const uint32_t passed = clock_milliseconds() - monitor->tick_began;

	return passed < TICK_MS ? (int)(TICK_MS - passed) : 0;
}

static bool tick_is_due(const struct monitor *monitor)
{
	return !tick_left_ms(monitor);
}

static int wait_ms(const struct monitor *monitor)
{
	const int tick = tick_left_ms(monitor);
	const int firewall = firewall_wait_ms(&monitor->firewall);
	const int left = MIN(tick, firewall);

	if (monitor->pending.retry_soon)
		return RETRY_MS;
	return tcx_is_supported() ? MIN(left, TCX_POLL_MS) : left;
}

/* What could not be mended is tried again only at each tick. */
static bool poll_tcx(struct monitor *monitor)
{
	const bool due = tick_is_due(monitor);

	if (monitor->pending.displaced)
		return due;
	monitor->pending.displaced = tcx_is_displaced(monitor->instance, due);
	return monitor->pending.displaced;
}

/*
 * Any event leads to reading everything again, so lost events do not matter.
 * Routes are many and change often: except for the few in the route cache, they
 * only expire next hops, and matter for tunnels.
 */
static void wait_for_change(struct monitor *monitor)
{
	const struct instance *instance = monitor->instance;
	const bool tunnels = maps_profile(&instance->maps).tunnels;
	const bool soon = monitor->pending.retry_soon;
	bool net = false, woken = false;

	while (!net && !woken && !tick_is_due(monitor)) {
		const struct changes changes =
			listener_wait(&monitor->listener, monitor->signal_fd,
				      wait_ms(monitor));

		if (changes.nexthops)
			publish_nexthop_change(instance);
		woken = firewall_poll(&monitor->firewall, instance,
				      &monitor->listener, changes.ruleset) ||
			changes.woken;
		net = poll_tcx(monitor) || changes.links ||
		      (tunnels && changes.routes) || soon;
		monitor->pending.displaced |= changes.displaced;
	}
	monitor->network_is_stale |= net;
	monitor->mtus_are_stale |= net;
}

static bool is_orphan(struct monitor *monitor)
{
	for_each_link(iface, monitor->instance)
		if (iface->ifindex)
			monitor->last_attached = clock_seconds();
	return clock_seconds() - monitor->last_attached >= ORPHAN_SECONDS;
}

static void poll_silent_changes(struct monitor *monitor)
{
	const uint32_t digest = silent_state_digest(monitor->pending.has_fou);

	monitor->network_is_stale |= digest != monitor->silent_state_digest;
	monitor->silent_state_digest = digest;
}

static void reconcile_stale(struct monitor *monitor)
{
	if (monitor->network_is_stale)
		monitor->network_is_stale =
			reconcile(monitor->instance, &monitor->pending);
	if (monitor->mtus_are_stale)
		monitor->mtus_are_stale = publish_mtus(monitor->instance);
}

static int reload(struct monitor *monitor)
{
	if (clock_seconds() < monitor->next_reload)
		return KEEP_RUNNING;
	if (apply_reload(&monitor->instance, &monitor->pending.profile)) {
		monitor->next_reload = clock_seconds() + RELOAD_RETRY_SECONDS;
		return KEEP_RUNNING;
	}
	if (monitor->is_service)
		return REPLACED;
	monitor->pending.retry_soon = true;
	monitor->pending.needs_reload = false;
	return adopt_instance(monitor);
}

static int clean_up_orphan(struct monitor *monitor)
{
	sysctls_restore(&monitor->instance->record, 0);
	pins_remove(&monitor->instance->maps);
	undo_log_end(true);
	lock_remove();
	return monitor->is_service
		       ? fail(-ENODEV, "all of the interfaces are gone")
		       : FINISHED;
}

static int reconcile_step(struct monitor *monitor)
{
	const struct instance *instance = monitor->instance;
	const bool encap = maps_profile(&instance->maps).encap;

	if (encap && tick_is_due(monitor))
		poll_silent_changes(monitor);
	reconcile_stale(monitor);
	if (!monitor->network_is_stale)
		publish_heartbeat(instance);
	publish_watch(instance, WATCH_SECONDS);
	if (map_is_current(&instance->maps, MAP_TABLE))
		firewall_step(&monitor->firewall, monitor->instance,
			      &monitor->listener, tick_is_due(monitor));
	/* Another rule may apply where an expired one did. */
	if (instance->has_expired_rules && !undo_log_intent()) {
		apply_rules(monitor->instance);
		kept_checkpoint();
	}
	if (is_orphan(monitor))
		return clean_up_orphan(monitor);
	return monitor->pending.needs_reload ? reload(monitor) : KEEP_RUNNING;
}

static bool is_replaced(struct monitor *monitor)
{
	struct instance *instance = monitor->instance;

	return lock_read_serial(monitor->lock_fd) != monitor->serial ||
	       instance_read_record(instance) ||
	       instance->record.generation != monitor->generation;
}

/* Until the reload succeeds it goes on reconciling, if the programs still exist. */
static int repair_killed_load(struct monitor *monitor)
{
	const struct tc_programs programs = monitor->instance->programs;

	if (clock_seconds() >= monitor->next_reload) {
		warn("a load was interrupted; attaching the running settings again");
		return reload(monitor);
	}
	return programs.ingress_fd < 0 || programs.egress_fd < 0
		       ? KEEP_RUNNING
		       : reconcile_step(monitor);
}

static int step(struct monitor *monitor)
{
	const enum intent unfinished = undo_log_intent();
	bool found;

	if (lock_is_removed(monitor->lock_fd) ||
	    lock_has_service(monitor->lock_fd))
		return FINISHED;
	if (unfinished == INTENT_UNLOAD)
		return apply_unload(monitor->lock_fd, &found) ?: FINISHED;
	if (!monitor->instance->loaded) {
		lock_remove();
		return FINISHED;
	}
	if (is_replaced(monitor))
		return REPLACED;
	return unfinished ? repair_killed_load(monitor)
			  : reconcile_step(monitor);
}

static void collect_garbage(struct monitor *monitor)
{
	monitor->tick_began = clock_milliseconds();
	if (++monitor->ticks % TICKS_PER_REFRESH == 0)
		publish_nexthop_change(monitor->instance);
	/* It is loaded even if there is nothing to collect, since commands borrow it. */
	if (map_is_current(&monitor->instance->maps, MAP_TABLE) &&
	    !control_open(&monitor->instance->table))
		table_gc(&monitor->instance->table);
}

/* The caller holds the lock. */
static int find_instance(struct monitor *monitor)
{
	free_instance(&monitor->instance);
	monitor->pending = (struct reconcile_state){};
	monitor->serial = lock_read_serial(monitor->lock_fd);
	return instance_find(&monitor->instance, NULL)
		       ?: adopt_instance(monitor);
}

static int open_as_service(struct monitor *monitor)
{
	const int error = service_resume(&monitor->lock_fd, &monitor->signal_fd)
				  ?: lock_replace_monitor(monitor->lock_fd)
				  ?: lock_acquire(monitor->lock_fd)
				  ?: find_instance(monitor);

	if (!error)
		service_notify_ready();
	return error;
}

/* The load that starts it holds the lock, and waits for the line on stdout. */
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
	puts("watching for address and link changes");
	fflush(stdout);
	report_to_syslog();
	monitor->serial = lock_read_serial(monitor->lock_fd);
	return 0;
}

/* Sleeps as long as it has worked, so that a flapping network cannot hog the CPU. */
static void back_off(uint32_t worked_ms)
{
	usleep(1000 * MAX(MIN(worked_ms, MAX_BACKOFF_MS), MIN_BACKOFF_MS));
}

/* The lock is held while the instance is found again, even across an exec. */
static int step_locked(struct monitor *monitor)
{
	int result = lock_acquire(monitor->lock_fd) ?: step(monitor);

	while (result == REPLACED)
		result = monitor->is_service
				 ? service_execute()
				 : find_instance(monitor) ?: step(monitor);
	lock_release(monitor->lock_fd);
	return result;
}

static int handle_signal(const struct monitor *monitor)
{
	const int number = service_next_signal(monitor->signal_fd);

	if (!number || lock_is_removed(monitor->lock_fd))
		return KEEP_RUNNING;
	if (number == SIGHUP) {
		service_reload();
		return KEEP_RUNNING;
	}
	inform("stopping; the programs stay attached until 'xnat unload'");
	return FINISHED;
}

static int event_loop(struct monitor *monitor)
{
	int result = KEEP_RUNNING;

	monitor->tick_began = clock_milliseconds();
	monitor->last_attached = clock_seconds();
	while (result == KEEP_RUNNING) {
		const bool due = tick_is_due(monitor);
		const uint32_t began = clock_milliseconds();

		result = step_locked(monitor);
		if (result != KEEP_RUNNING)
			break;
		back_off(clock_milliseconds() - began);
		if (due)
			collect_garbage(monitor);
		wait_for_change(monitor);
		result = handle_signal(monitor);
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
		       ?: event_loop(&monitor);
}
