// SPDX-License-Identifier: GPL-2.0-only
/* xnat unload: removes xnat, and restores what load changed. */
#include "apply/unload.h"
#include "cmd/verbs.h"
#include "output/json.h"
#include "state/kept.h"
#include "state/lock.h"
#include "util/report.h"

int verb_unload(const struct command *command)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	bool found = false;
	int error;

	if (lock_fd < 0)
		return lock_fd;
	kept_checkpoint();
	error = apply_unload(lock_fd, &found);
	if (error)
		return error;
	if (!found)
		warn("not loaded in this network namespace; nothing to do");
	if (command->json)
		print_json_member("unloaded", json_object_new_boolean(found));
	return 0;
}
