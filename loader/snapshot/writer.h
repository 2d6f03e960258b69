/* SPDX-License-Identifier: GPL-2.0-only */
/* Where flows are saved: standard output, or a file that appears whole. */
#pragma once

#include <limits.h>

#include "snapshot/stream.h"

struct target {
	struct saved_stream stream;
	char directory[PATH_MAX];
	char draft[PATH_MAX]; /* empty while there is none */
};

/* "-" is standard output. For a file, interrupts are held off from here on. */
int target_open(struct target *target, const char *path);
/* Puts what was written on the disk, in the place of what was there. */
int target_commit(struct target *target);
/* Discards what was not committed. */
void target_close(struct target *target);
