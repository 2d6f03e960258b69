/* SPDX-License-Identifier: GPL-2.0-only */
/* The flow table from user space: reading it. */
#pragma once

#include <xnat/config.h>

#include "datapath/control.h"

struct former_hot;

struct table_entry {
	const struct table *table;
	const struct xnat_flow *flow;
	struct xnat_addresses6 addresses; /* of an IPv6 flow */
	uint32_t index;
	uint32_t now;
	uint32_t idle; /* in jiffies */
	uint32_t jiffies_left;
	bool live;
	const struct former_hot *hot;
};

/* A result other than 0 ends the walk, and is the walk's result. */
typedef int table_visitor(const struct table_entry *entry, void *ctx);
typedef bool flow_test(const struct xnat_flow *flow,
		       const struct xnat_addresses6 *addresses,
		       const void *ctx);

int table_state(const struct table *table, struct xnat_table *state);
/* Visits the live flows, in constant memory. */
int table_walk(const struct table *table, table_visitor *visit, void *ctx);
/* The same, and those that have ended and are yet to be reclaimed. */
int table_walk_all(const struct table *table, table_visitor *visit, void *ctx);
/* The packets and bytes of one direction of a flow. */
struct xnat_count table_count(const struct table_entry *entry,
			      enum xnat_side side);

static inline void table_counts(const struct table_entry *entry,
				struct xnat_count counts[XNAT_SIDES])
{
	for (int side = 0; side < XNAT_SIDES; side++)
		counts[side] = table_count(entry, side);
}

/* The time that flows are stamped with, in jiffies. */
int table_now(const struct table *table, uint32_t *now);
/* Finds the half that has this key, in a flow of any state. */
bool table_find(const struct table *table, const struct xnat_key *key,
		struct xnat_half *half);
