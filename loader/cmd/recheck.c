// SPDX-License-Identifier: GPL-2.0-only
/* xnat recheck: has the flows that match a filter meet the firewall again. */
#include "cmd/verbs.h"
#include "netfilter/recheck.h"
#include "output/flow.h"
#include "state/lock.h"
#include "util/report.h"

/* If conntrack has too little room for all at once. The monitor does what is left. */
#define PASSES 30
#define PASS_INTERVAL_US 100000

static int arm_active_flows(struct table *table)
{
	const struct recheck_options options = { .keeps_marks = true };
	int work = recheck_pass(table, options);

	for (int i = 1; i < PASSES && work == RECHECK_WAITING; i++) {
		usleep(PASS_INTERVAL_US);
		work = recheck_pass(table, options);
	}
	return MIN(work, 0);
}

static int recheck(const struct filter *filter)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;
	int result =
		lock_fd < 0 ? lock_fd
			    : instance_require_locked(&instance, NULL, lock_fd);

	if (result)
		return result;
	if (!map_is_current(&instance->maps, MAP_TABLE))
		return fail(
			-EPROTO,
			"the running xnat is an older release; run 'xnat load' with this binary first");
	result = recheck_mark(&instance->table, filter_matches, filter);
	return result < 0 ? result : arm_active_flows(&instance->table) ?: result;
}

int verb_recheck(const struct command *command)
{
	const int result = recheck(&command->filter);

	if (result < 0)
		return result;
	print_flow_count("rechecked", (uint32_t)result, command->json);
	return 0;
}
