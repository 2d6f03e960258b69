// SPDX-License-Identifier: GPL-2.0-only
/* xnat flush: ends the flows that match a filter. */
#include "apply/publish.h"
#include "cmd/verbs.h"
#include "netfilter/keepalive.h"
#include "output/flow.h"
#include "state/lock.h"

/* Under the lock, or a load could be copying the flows to another table. */
static int flush(const struct filter *filter)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;
	int result;

	if (lock_fd < 0)
		return lock_fd;
	result = instance_require_locked(&instance, NULL, lock_fd)
			 ?: keepalive_end(&instance->table, filter_matches,
					  filter);
	if (result >= 0)
		result = table_flush(&instance->table, filter_matches, filter);
	if (result > 0)
		publish_expects_restore(instance, false);
	return result;
}

int verb_flush(const struct command *command)
{
	const int result = flush(&command->filter);

	if (result < 0)
		return result;
	print_flow_count("flushed", (uint32_t)result, command->json);
	return 0;
}
