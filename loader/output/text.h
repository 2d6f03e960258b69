/* SPDX-License-Identifier: GPL-2.0-only */
/* Text for a terminal or a serial console. */
#pragma once

#include "config/words.h"

#define CONSOLE_COLUMNS 80

struct paragraph {
	int indent; /* of the first line */
	int hanging; /* of the others */
	bool is_command; /* its lines are joined by backslashes */
};

/* Returns how many lines it takes. With no `to`, it only counts them. */
size_t paragraph_print(FILE *to, struct paragraph form, const char *text);

struct screen_size {
	uint32_t columns, rows;
};

/* Zeros, if stdout is no terminal. */
struct screen_size screen_size(void);
/* Three figures and a decimal prefix, such as 12.3M. */
struct word rounded_word(uint64_t number);
