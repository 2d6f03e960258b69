/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The forwards that `forward add --keep` has stored, in a file for each network
 * namespace. Only a holder of the lock may write it.
 */
#pragma once

#include <limits.h>

#include "config/settings.h"

struct kept {
	char path[PATH_MAX]; /* empty for a namespace that can have no file */
	char staged[PATH_MAX]; /* empty while there is none */
	struct settings *forwards; /* only its rules are used */
	uint32_t now; /* in seconds since boot; the lifetimes run from here */
	bool has_expired; /* the file lists some that are over */
};

#define AUTO_KEPT CLEANUP(kept_close)

/* A missing file has no forwards. */
int kept_read(struct kept *kept, uint32_t now);
/* Writes the forwards to the disk, beside the file. */
int kept_stage(struct kept *kept);
/* Replaces the file with what was staged, if anything was. */
int kept_commit(struct kept *kept);
/* Discards what was not committed. */
void kept_close(struct kept *kept);

/* Adds the kept forwards to the settings, and warns of any that it cannot add. */
void kept_merge(struct settings *settings, uint32_t now);
/*
 * Stores how long each has left. After a reboot, a router with no clock could not
 * tell how much of that it had used.
 */
void kept_checkpoint(void);
