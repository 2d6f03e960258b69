/* SPDX-License-Identifier: GPL-2.0-only */
/* Why text was refused. The caller adds the file and line, or the flag. */
#pragma once

#include "util/util.h"

struct problem {
	char text[384];
	const char *setting; /* at fault, where several do not go together */
};

/* Fills `problem`, and returns false. */
PRINTF(2, 3) bool refuse(struct problem *problem, const char *format, ...);
/* Puts `name` in front of the problem, and returns false. */
bool problem_prefix(struct problem *problem, const char *name);
