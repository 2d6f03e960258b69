// SPDX-License-Identifier: GPL-2.0-only
/* xnat run: loads, and stays in the foreground as the monitor. */
#include "cmd/verbs.h"
#include "monitor/service.h"
#include "state/lock.h"
#include "util/report.h"

int verb_run(const struct command *command)
{
	AUTO_CLOSE int lock_fd = -1;

	if (command->file && strcmp(command->file, "-") == 0)
		return fail(
			-EUSAGE,
			"run cannot take its config from standard input, because it reads the file again on SIGHUP");
	lock_fd = lock_for_change();
	if (lock_fd < 0)
		return lock_fd;
	/* The lock is held until the monitor has reconciled once. */
	return lock_as_service(lock_fd)
		       ?: service_begin(lock_fd)
		       ?: load_and_report(command, lock_fd)
		       ?: service_execute();
}
