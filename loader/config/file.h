/* SPDX-License-Identifier: GPL-2.0-only */
/* Settings as text: `name = value` lines. */
#pragma once

#include "config/settings.h"

/* On failure `*line` is the line at fault, or 0 if it is the whole text. */
bool settings_parse(struct settings *settings, const char *text, size_t size,
		    int *line, struct problem *problem);

int settings_to_text(const struct settings *settings, char *text, size_t size);
