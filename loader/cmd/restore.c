// SPDX-License-Identifier: GPL-2.0-only
/* xnat restore: enters the flows of a saved file. */
#include <inttypes.h>

#include "apply/publish.h"
#include "cmd/verbs.h"
#include "output/json.h"
#include "state/downtime.h"
#include "snapshot/reader.h"
#include "snapshot/restore.h"
#include "state/lock.h"
#include "util/report.h"

static const struct {
	const char *name;
	const char *meaning;
} reasons[RESTORE_RESULTS] = {
	[RESTORE_EXPIRED] = { "expired", "expired" },
	[RESTORE_PRESENT] = { "present", "in the table already" },
	[RESTORE_CLASHING] = { "clashing",
			       "a live flow or the router uses the same port" },
	[RESTORE_RULED_OUT] = { "ruled_out",
				"not allowed by the current settings or WAN address" },
	[RESTORE_NO_INTERFACE] = { "no_interface",
				   "no interface here matches the saved one" },
	[RESTORE_NO_IPV6] = { "no_ipv6", "IPv6 forwarding is off" },
	[RESTORE_NO_ROOM] = { "no_room",
			      "finished, or new flows filled the table first" },
};

struct restoring {
	struct snapshot_reader reader;
	struct restorer restorer;
	int64_t downtime_ms;
	uint32_t wanted; /* slots, for the active flows */
	bool entering_active; /* those go first, and the finished ones after them */
	uint32_t results[RESTORE_RESULTS];
};

static void restoring_close(struct restoring *restoring)
{
	reader_close(&restoring->reader);
	restorer_close(&restoring->restorer);
}

static int count_flow(struct saved_flow *saved, void *ctx)
{
	struct restoring *restoring = ctx;

	restoring->wanted +=
		saved_flow_is_active(saved) &&
		restorer_prepare(&restoring->restorer, saved) == RESTORE_DONE;
	return 0;
}

static int check_room(struct restoring *restoring, const struct table *table)
{
	struct xnat_table state;
	int error = table_state(table, &state);
	const uint32_t room = state.active < state.max_flows
				      ? state.max_flows - state.active
				      : 0;

	if (!error && restoring->reader.flows > room)
		error = reader_walk(&restoring->reader, count_flow, restoring);
	if (error || restoring->wanted <= room)
		return error;
	return fail(
		-ENOSPC,
		"%s has %u flows to restore, and the table has room for %u; raise max-flows",
		restoring->reader.stream.name, restoring->wanted, room);
}

static int enter_flow(struct saved_flow *saved, void *ctx)
{
	struct restoring *restoring = ctx;
	int result;

	if (saved_flow_is_active(saved) != restoring->entering_active)
		return 0;
	result = restorer_enter(&restoring->restorer, saved);
	if (result < 0)
		return result;
	restoring->results[result]++;
	return 0;
}

static int restore_flows(struct restoring *restoring)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;
	const struct saved_head *head = &restoring->reader.head;
	int error = lock_fd < 0
			    ? lock_fd
			    : instance_require_locked(&instance, NULL, lock_fd);

	if (error)
		return error;
	if (instance->maps.layout != XNAT_LAYOUT_VERSION)
		return fail(
			-EPROTO,
			"the running xnat is an older release, with map layout %u; run 'xnat load' with this binary first",
			instance->maps.layout);
	/* A standby is given a newer file every so often. */
	publish_expects_restore(instance, true);
	restoring->downtime_ms =
		downtime_between(head->time_ms, wall_clock_ms());
	/* Until they are reclaimed, ended flows would conflict with restored ones. */
	error = table_gc(&instance->table);
	error = error
			?: restorer_open(&restoring->restorer, instance, head,
					 MAX(restoring->downtime_ms, 0));
	error = error ?: check_room(restoring, &instance->table);
	restoring->entering_active = true;
	error = error ?: reader_walk(&restoring->reader, enter_flow, restoring);
	restoring->entering_active = false;
	return error ?: reader_walk(&restoring->reader, enter_flow, restoring);
}

static void print_as_json(const struct restoring *restoring)
{
	struct json_object *root = json_object_new_object(), *left_out;

	put_number(root, "restored", restoring->results[RESTORE_DONE]);
	left_out = put_object(root, "left_out");
	for (int result = RESTORE_DONE + 1; result < RESTORE_RESULTS; result++)
		put_number(left_out, reasons[result].name,
			   restoring->results[result]);
	if (restoring->downtime_ms == DOWNTIME_UNKNOWN)
		put_text(root, "downtime", NULL);
	else
		put_number(root, "downtime",
			   (uint64_t)restoring->downtime_ms / 1000);
	print_json(root, "\n");
}

static void print_as_text(const struct restoring *restoring)
{
	const uint32_t flows = restoring->reader.flows;

	printf("restored %u of %u flow%s", restoring->results[RESTORE_DONE],
	       flows, flows == 1 ? "" : "s");
	if (restoring->downtime_ms != DOWNTIME_UNKNOWN)
		printf(", saved %" PRId64 " s ago",
		       restoring->downtime_ms / 1000);
	putchar('\n');
	for (int result = RESTORE_DONE + 1; result < RESTORE_RESULTS; result++)
		if (restoring->results[result])
			printf("left out %u: %s\n", restoring->results[result],
			       reasons[result].meaning);
}

int verb_restore(const struct command *command)
{
	struct restoring restoring CLEANUP(restoring_close) = {};
	int error;

	/* Before the lock, or a stalled pipe would hold up the monitor. */
	error = reader_open(&restoring.reader, command->operands[0])
			?: restore_flows(&restoring);
	if (error)
		return error;
	if (restoring.downtime_ms == DOWNTIME_UNKNOWN)
		warn("the clock here or on the router that saved the flows is wrong, so xnat does not count the time since the save as idle time");
	if (command->json)
		print_as_json(&restoring);
	else
		print_as_text(&restoring);
	return 0;
}
