/* SPDX-License-Identifier: GPL-2.0-only */
/* The kinds of value that a setting may have. */
#pragma once

#include "config/settings.h"

extern const struct setting_type switch_type;
extern const struct setting_type choice_type;
extern const struct setting_type count_type;
extern const struct setting_type duration_type;

/* Reads leading decimal digits, and saturates. Returns the rest, or NULL. */
const char *read_number(const char *text, uint64_t *number);

/* Takes a list's next word, where commas or spaces separate them. */
bool next_word(const char **list, char *word, size_t size);
