/* SPDX-License-Identifier: GPL-2.0-only */
/* A whole file of saved flows, written and read a flow at a time. */
#pragma once

#include "snapshot/record.h"

#define SAVED_VERSION 1

struct saved_stream {
	FILE *file;
	const char *name; /* for messages */
	FILE *copy; /* if set, gets all that is read */
	uint64_t copy_room; /* in bytes */
	uint32_t crc;
	uint32_t flows; /* so far */
};

int saved_write_head(struct saved_stream *stream,
		     const struct saved_head *head);
int saved_write_flow(struct saved_stream *stream,
		     const struct saved_flow *saved);
int saved_write_end(struct saved_stream *stream);

int saved_read_head(struct saved_stream *stream, struct saved_head *head);
/* Returns 1 for a flow. Only 0, at the end, says that the file was valid. */
int saved_read_flow(struct saved_stream *stream, const struct saved_head *head,
		    struct saved_flow *saved);
