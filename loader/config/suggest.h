/* SPDX-License-Identifier: GPL-2.0-only */
/* The nearest known name to a mistyped one. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *nearest; /* NULL until a name has been considered */
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *name);
const char *nearest_setting(const char *typed);
