// SPDX-License-Identifier: GPL-2.0-only
#include "report.h"
#include "verbs/verbs.h"

int verb_doctor(const struct command *command)
{
	return fail(-ENOSYS, "%s is not written yet", command->verb);
}
