// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "cmd/verbs.h"
#include "datapath/clock.h"
#include "output/json.h"
#include "snapshot/downtime.h"
#include "snapshot/reader.h"
#include "snapshot/restore.h"
#include "state/lock.h"
#include "util/report.h"

static const struct {
	const char *name;
	const char *meaning;
} reasons[FATES] = {
	[FATE_EXPIRED] = { "expired", "expired" },
	[FATE_PRESENT] = { "present", "in the table already" },
	[FATE_CLASHING] = { "clashing", "in the way of a live flow" },
	[FATE_RULED_OUT] = { "ruled_out",
			     "ruled out by the settings or the WAN's address" },
	[FATE_NO_INTERFACE] = { "no_interface",
				"on an interface that has no match here" },
	[FATE_NO_IPV6] = { "no_ipv6", "IPv6, which is not forwarded here" },
	[FATE_NO_ROOM] = { "no_room", "crowded out by new flows" },
};

struct restoring {
	struct source source;
	struct revival revival;
	int64_t downtime_ms;
	uint32_t wanted; /* slots */
	uint32_t fates[FATES];
};

static void restoring_close(struct restoring *restoring)
{
	source_close(&restoring->source);
	revival_close(&restoring->revival);
}

static int count_flow(struct saved_flow *saved, void *context)
{
	struct restoring *restoring = context;

	restoring->wanted +=
		revival_prepare(&restoring->revival, saved) == FATE_RESTORED;
	return 0;
}

static int check_room(struct restoring *restoring, const struct table *table)
{
	struct xnat_table state;
	int error = table_state(table, &state);
	const uint32_t room =
		state.used < state.max_flows ? state.max_flows - state.used : 0;

	if (!error && restoring->source.flows > room)
		error = source_walk(&restoring->source, count_flow, restoring);
	if (error || restoring->wanted <= room)
		return error;
	return fail(
		-ENOSPC,
		"%s has %u flows to restore, and the table has room for %u; raise max-flows",
		restoring->source.stream.name, restoring->wanted, room);
}

static int enter_flow(struct saved_flow *saved, void *context)
{
	struct restoring *restoring = context;
	const int fate = revival_enter(&restoring->revival, saved);

	if (fate < 0)
		return fate;
	restoring->fates[fate]++;
	return 0;
}

/* Until they are reclaimed, flows that have ended would pass for live ones. */
static int clear_ended(const struct table *table)
{
	struct xnat_table state;
	const int error = table_state(table, &state);

	if (error || !state.used)
		return error;
	wait_out_quarantine();
	return table_sweep(table);
}

static int restore_into(struct restoring *restoring, struct instance *instance)
{
	const struct saved_head *head = &restoring->source.head;
	const int64_t downtime =
		downtime_between(head->time_ms, wall_clock_ms());
	int error;

	if (instance->maps.layout != XNAT_LAYOUT_VERSION)
		return fail(
			-EPROTO,
			"the running xnat has the older map layout %u; run this one's 'xnat load' first",
			instance->maps.layout);
	restoring->downtime_ms = downtime;
	error = instance_open_table(instance) ?: clear_ended(&instance->table);
	error = error
			?: revival_open(&restoring->revival, instance, head,
					downtime < 0 ? 0 : (uint64_t)downtime);
	error = error ?: check_room(restoring, &instance->table);
	return error ?: source_walk(&restoring->source, enter_flow, restoring);
}

static int restore_flows(struct restoring *restoring)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;

	if (lock_fd < 0)
		return lock_fd;
	return instance_require_in_turn(&instance, NULL, lock_fd)
		       ?: restore_into(restoring, instance);
}

static void print_as_json(const struct restoring *restoring)
{
	struct json_object *root = json_object_new_object(), *left_out;

	put_number(root, "restored", restoring->fates[FATE_RESTORED]);
	left_out = put_object(root, "left_out");
	for (int fate = FATE_RESTORED + 1; fate < FATES; fate++)
		put_number(left_out, reasons[fate].name,
			   restoring->fates[fate]);
	if (restoring->downtime_ms == DOWNTIME_UNKNOWN)
		put_text(root, "downtime", NULL);
	else
		put_number(root, "downtime",
			   (uint64_t)restoring->downtime_ms / 1000);
	print_json(root, "\n");
}

static void print_as_text(const struct restoring *restoring)
{
	const uint32_t flows = restoring->source.flows;

	printf("restored %u of %u flow%s", restoring->fates[FATE_RESTORED],
	       flows, flows == 1 ? "" : "s");
	if (restoring->downtime_ms != DOWNTIME_UNKNOWN)
		printf(", saved %" PRId64 " s ago",
		       restoring->downtime_ms / 1000);
	putchar('\n');
	for (int fate = FATE_RESTORED + 1; fate < FATES; fate++)
		if (restoring->fates[fate])
			printf("left out %u: %s\n", restoring->fates[fate],
			       reasons[fate].meaning);
}

int verb_restore(const struct command *command)
{
	struct restoring restoring CLEANUP(restoring_close) = {};
	int error;

	if (command->operand_count != 1)
		return fail(
			-EUSAGE,
			"restore takes one file, or '-' for standard input: 'xnat restore FILE'");
	/* Before the lock, or a stalled pipe would hold up the monitor. */
	error = source_open(&restoring.source, command->operands[0])
			?: restore_flows(&restoring);
	if (error)
		return error;
	if (restoring.downtime_ms == DOWNTIME_UNKNOWN)
		warn("this clock or the saver's is wrong, so the time since the save does not count against the flows");
	if (command->json)
		print_as_json(&restoring);
	else
		print_as_text(&restoring);
	return 0;
}
