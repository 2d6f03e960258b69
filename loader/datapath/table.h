/* SPDX-License-Identifier: GPL-2.0-only */
/* The flow table from user space: reading it, and running the control program. */
#pragma once

#include <xnat/config.h>
#include <xnat/control.h>

#include "datapath/hot.h"

struct table {
	const struct maps *maps;
	int control_fd;
};

struct table_entry {
	const struct table *table;
	const struct xnat_flow *flow;
	struct xnat_addresses6 addresses; /* of an IPv6 flow */
	uint32_t index;
	uint32_t now;
	uint32_t jiffies_left;
	bool live;
	const struct hot_view *hot;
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
/* Reclaims every flow that has expired. */
int table_gc(const struct table *table);
/* Ends and reclaims the flows that `test` selects, or all. Returns how many. */
int table_flush(const struct table *table, flow_test *test, const void *ctx);
/*
 * Adopts or restores a flow on its own ports, unless it is there already.
 * Returns XNAT_CONTINUE, the outcome that refused it, or a negative errno.
 */
int table_enter(const struct table *table, enum xnat_operation operation,
		const struct xnat_flow *flow,
		const struct xnat_addresses6 *addresses,
		const struct xnat_count counts[XNAT_SIDES]);
/* The same for a flow of another table. */
int table_adopt(const struct table *to, const struct table_entry *entry);
/* Enters the live flows of `from` that `to` lacks, each on its own port. */
int table_copy(const struct table *to, const struct table *from);
