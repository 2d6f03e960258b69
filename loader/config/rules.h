/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings that let new flows in: forward, map-address and map-protocol. */
#pragma once

#include "config/values.h"

extern const struct setting_type forward_type;
extern const struct setting_type mapping_type;

bool forward_read(const char *text, struct rule *rule, struct problem *problem);
/* Takes a forward's text, or as much of it as tells it from the others. */
bool forward_remove(struct settings *settings, const char *text,
		    struct problem *problem);

struct word rule_word(const struct rule *rule);
/* Refuses one that overlaps another. */
bool rule_add(struct settings *settings, const struct rule *rule,
	      struct problem *problem);
/* Takes `seconds` off each lifetime, and removes the rules that are over. */
void rules_age(struct settings *settings, uint32_t seconds);
