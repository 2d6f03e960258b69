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
bool forward_is_listed(const struct settings *settings, const char *text);

struct word rule_word(const struct rule *rule);
/* Refuses one that overlaps another. */
bool rule_add(struct settings *settings, const struct rule *rule,
	      struct problem *problem);
/* For rules that are known not to overlap. */
bool rule_append(struct settings *settings, const struct rule *rule,
		 struct problem *problem);
/* Adds it, or gives its lifetime to the same rule if that is there. */
bool rule_renew(struct settings *settings, const struct rule *rule,
		struct problem *problem);
void rule_remove(struct settings *settings, struct rule *rule);
/*
 * Whether the same rule is there, with any lifetime; `*at` is then its place. The search
 * starts at `*at`, so two lists in the same order are compared in one pass.
 */
bool rules_contain(const struct settings *settings, const struct rule *rule,
		   uint32_t *at);
/* Takes `seconds` off each lifetime, and removes the rules that are over. */
void rules_age(struct settings *settings, uint32_t seconds);
