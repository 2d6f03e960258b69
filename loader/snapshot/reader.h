/* SPDX-License-Identifier: GPL-2.0-only */
/* A file of saved flows that was found sound, and can be read again. */
#pragma once

#include "snapshot/stream.h"

struct source {
	struct saved_stream stream;
	struct saved_head head;
	off_t first_flow; /* its place in the file */
	uint32_t head_crc;
	uint32_t flows;
};

/* Reads and checks all of it. "-" is standard input. */
int source_open(struct source *source, const char *path);
void source_close(struct source *source);

/* A result other than 0 ends the walk, and is the walk's result. */
typedef int source_visitor(struct saved_flow *saved, void *context);
int source_walk(struct source *source, source_visitor *visit, void *context);
