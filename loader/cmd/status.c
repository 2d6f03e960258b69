// SPDX-License-Identifier: GPL-2.0-only
/* xnat status: describes the running instance. */
#include "cmd/verbs.h"
#include "output/status.h"
#include "state/lock.h"

int verb_status(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network net AUTO_NETWORK = {};
	struct summary summary AUTO_SUMMARY = {};
	/* Collect first, so that no expired flow is counted as in use. */
	const int error = instance_require(&instance, &net)
				  ?: table_gc(&instance->table)
				  ?: summary_gather(&summary, instance, &net,
						    lock_peek_monitor_pid());

	if (error)
		return error;
	if (command->json)
		print_json(summary_json(&summary), "\n");
	else
		summary_print(&summary);
	return 0;
}
