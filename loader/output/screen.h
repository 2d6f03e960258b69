/* SPDX-License-Identifier: GPL-2.0-only */
/* Rows of text, of which the least important are dropped to fit a screen. */
#pragma once

#include "util/util.h"

/* Later ranks are dropped first, and within a rank the last row. */
enum rank {
	RANK_ALWAYS,
	RANK_WAN_FAULT,
	RANK_WAN,
	RANK_LAN_FAULT,
	RANK_WAN_SLOW_PATH,
	RANK_MAIN,
	RANK_LAN_SLOW_PATH,
	RANK_INTERFACE,
	RANK_SETUP,
	RANK_PORT,
	RANK_HINT,
};

enum subject {
	ABOUT_INTERFACE,
	ABOUT_PORT,
	ABOUT_OTHER,
	SUBJECTS,
};

struct row {
	enum rank rank;
	enum subject subject;
	size_t similar; /* how many more it stands for */
	bool indented;
	char *text; /* NULL once it has been dropped */
};

struct screen {
	VECTOR(struct row) rows;
	size_t lines;
	size_t left_out[SUBJECTS];
};

/* A row for which there is no memory is counted as left out. */
PRINTF(3, 4)
void screen_add(struct screen *screen, struct row row, const char *format, ...);
/* Prints the rows, and frees them. */
void screen_print(struct screen *screen);
