/* SPDX-License-Identifier: GPL-2.0-only */
/* Where flows are saved: standard output, or a file that appears whole. */
#pragma once

#include <limits.h>

#include "snapshot/stream.h"

struct snapshot_writer {
	struct saved_stream stream;
	char directory[PATH_MAX];
	char temporary[PATH_MAX]; /* empty while there is none */
};

/* "-" is standard output. For a file, interrupts are held off from here on. */
int writer_open(struct snapshot_writer *writer, const char *path);
/* Puts what was written on the disk, in the place of what was there. */
int writer_commit(struct snapshot_writer *writer);
/* Discards what was not committed. */
void writer_close(struct snapshot_writer *writer);
