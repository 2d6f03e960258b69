/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings that are lists. */
#pragma once

#include "config/values.h"

extern const struct setting_type interfaces_type;
extern const struct setting_type poll_type;
extern const struct setting_type addresses_type;
extern const struct setting_type ports_type;
extern const struct setting_type prefixes_type;
extern const struct setting_type services_type;
extern const struct setting_type keep_type;

/* One of an array of struct xnat_match, as keep-in-kernel takes it. */
struct word match_word(const void *items, uint32_t index);
