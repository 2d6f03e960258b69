/* SPDX-License-Identifier: GPL-2.0-only */
/* A view that is drawn over and over, with no more than a VT100 has. */
#pragma once

#include <termios.h>

#include "output/text.h"

struct terminal {
	int signal_fd;
	bool redraws; /* or else each view follows the one before */
	bool has_keys;
	struct termios saved;
	struct screen_size screen;
	uint32_t lines;
};

/* From now on an interrupt ends terminal_wait, and not the process. */
int terminal_open(struct terminal *terminal, bool redraws);
void terminal_close(struct terminal *terminal);

void terminal_begin(struct terminal *terminal);
/* What the screen has no room for is cut off. */
PRINTF(2, 3)
void terminal_line(struct terminal *terminal, const char *format, ...);
void terminal_end(const struct terminal *terminal);

/* Returns false if the user has asked to quit. */
bool terminal_wait(struct terminal *terminal, uint32_t milliseconds);
