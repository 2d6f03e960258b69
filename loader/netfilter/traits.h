/* SPDX-License-Identifier: GPL-2.0-only */
/* What a ruleset's verdicts depend on, as far as that decides when flows are rechecked. */
#pragma once

#include "util/util.h"

struct address_set {
	uint32_t id; /* see set_id() */
	bool is_used;
	bool has_other_keys; /* some rule looks up more, or less, than a whole address */
	bool has_intervals;
};

struct ruleset_traits {
	bool changes_silently; /* by the time, or by sets that change with no event */
	bool uses_ct_mark; /* or did: a firewall that restarts is empty for a moment */
	bool has_legacy_tables;
	bool has_nat_chain;
	VECTOR(struct address_set) sets;
};

/* Replaces them. Of a ruleset that cannot be read, it assumes the worst. */
void traits_read(struct ruleset_traits *traits);
void traits_free(struct ruleset_traits *traits);
/* NULL for one that it does not know. */
const struct address_set *traits_set(const struct ruleset_traits *traits,
				     uint8_t family, const char *table,
				     const char *name);
