/* SPDX-License-Identifier: GPL-2.0-only */
/* The connection that `doctor --host` follows. */
#pragma once

#include "config/words.h"

struct connection {
	__be32 host; /* 0 if none is to be followed */
	__be32 to; /* 0 for the Internet */
	uint16_t port; /* 0 unless it is TCP or UDP */
	uint8_t protocol;
};

bool connection_read_host(struct connection *connection, const char *text,
			  struct problem *problem);
bool connection_read_destination(struct connection *connection,
				 const char *text, struct problem *problem);
/* Fills in the defaults, and refuses options that do not go together. */
int connection_complete(struct connection *connection);
