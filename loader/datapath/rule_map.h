/* SPDX-License-Identifier: GPL-2.0-only */
/* The map that holds an index of the rules, and its place in xnat_rules. */
#pragma once

#include "datapath/maps.h"
#include "datapath/rule_index.h"

/* Sets `*fd` to a new map with the settings' rules, or to -1 if there are none. */
int rule_map_create(int *fd, const struct settings *settings, uint32_t since);
/* Makes that map the entry `key` of xnat_rules, or with -1 empties the entry. */
int rule_map_install(const struct maps *maps, uint32_t key, int fd);
/* Opens the map with this id, if it is staged or in force. */
int rule_map_open(const struct maps *maps, uint32_t id);
/* An index in place, for <xnat/rules.h> to search. */
struct rule_view {
	const union xnat_rule_entry *entries; /* NULL if there are no rules */
	size_t size;
};

int rule_view_open(struct rule_view *view, int fd);
void rule_view_close(struct rule_view *view);
/* Adds its rules to `settings`. Returns how many it left out as long expired. */
int rule_map_read(int fd, struct settings *settings, uint32_t now);
