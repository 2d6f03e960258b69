/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of settings, which drives the flags, the file, the help and showconf. */
#pragma once

#include "config/values.h"

/* Ended by an entry with no name. */
extern const struct setting setting_table[];
#define MAX_SETTINGS 64

const struct setting *setting_named(const char *name);
/* A refusal changes nothing. */
bool setting_parse(const struct setting *setting, struct settings *settings,
		   const char *text, struct problem *problem);
/* Its lines of a config file, for the caller to free. */
char *setting_text(const struct setting *setting,
		   const struct settings *settings);
void settings_print(const struct settings *settings, FILE *to);

/* Whether one more rule would agree with the settings that are not rules. */
bool settings_allow_rule(const struct settings *settings,
			 const struct rule *rule, struct problem *problem);
/* Checks what no single setting can. */
bool settings_validate(const struct settings *settings,
		       struct problem *problem);
