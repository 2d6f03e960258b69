/* SPDX-License-Identifier: GPL-2.0-only */
/* Settings as text: `name = value` lines. */
#pragma once

#include "config/schema.h"

struct config_file {
	const char *path;
	int given_at[MAX_SETTINGS]; /* each setting's last line, or 0 */
};

/* The line of the setting at fault, or 0 if the file does not give it. */
int config_file_line(const struct config_file *file,
		     const struct problem *problem);

/* These two report a fault with its place in the file. */
int config_file_read(struct config_file *file, struct settings *settings);
int config_file_validate(const struct config_file *file,
			 const struct settings *settings);

/* On failure `*line` is the line at fault, or 0 if it is the whole text. */
bool settings_parse(struct settings *settings, const char *text, size_t size,
		    int *line, struct problem *problem);

int settings_to_text(const struct settings *settings, char *text, size_t size);
