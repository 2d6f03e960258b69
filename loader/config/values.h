/* SPDX-License-Identifier: GPL-2.0-only */
/* How a setting is described, and the types of single values. */
#pragma once

#include "config/settings.h"

struct setting;

struct setting_type {
	bool (*parse)(const struct setting *setting, struct settings *settings,
		      const char *text, struct problem *problem);
	/* Prints whole lines of a config file; none, for a setting not in use. */
	void (*print)(const struct setting *setting,
		      const struct settings *settings, FILE *to);
	bool repeatable;
};

struct setting {
	const char *name;
	const char *argument; /* for the help; NULL for a switch */
	const struct setting_type *type;
	size_t offset; /* of its field in struct settings */
	size_t length_offset; /* for a list */
	uint32_t min, max;
	enum xnat_origin origin; /* for a rule */
	bool needs_nat;
	const char *const *choices;
	const char *help;
};

void setting_print_word(const struct setting *setting, struct word word,
			FILE *to);

extern const struct setting_type switch_type;
extern const struct setting_type choice_type;
/* Its first choice is not printed, so an older xnat can read the settings. */
extern const struct setting_type unusual_choice_type;
extern const struct setting_type count_type;
extern const struct setting_type duration_type;
extern const struct setting_type mark_type;
extern const struct setting_type host_type;

#define FIELD(type, settings, setting) \
	((type *)((char *)(settings) + (setting)->offset))
#define VALUE(type, settings, setting) \
	(*(const type *)((const char *)(settings) + (setting)->offset))
