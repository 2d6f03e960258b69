/* SPDX-License-Identifier: GPL-2.0-only */
/* The kinds of single value that a setting may have. */
#pragma once

#include "config/settings.h"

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
