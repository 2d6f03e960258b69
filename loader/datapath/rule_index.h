/* SPDX-License-Identifier: GPL-2.0-only */
/* Building the index of the rules that <xnat/rules.h> searches. */
#pragma once

#include "config/settings.h"

struct rule_index {
	union xnat_rule_entry *items; /* NULL if there are no rules */
	size_t count;
};

/* Lifetimes count from `since`, a reading of clock_seconds. */
int rule_index_build(struct rule_index *index, const struct settings *settings,
		     uint32_t since);
void rule_index_free(struct rule_index *index);
