/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Conntrack hears nothing of an offloaded flow. Most entries may expire, but not those
 * that hold what xnat does not: a translation of netfilter's, or a mark.
 */
#pragma once

#include "datapath/gc.h"

/*
 * For the flows that netfilter translates, and that have been idle for less than
 * `seconds`. Ends those whose entries have been deleted.
 */
int keepalive_translated(struct table *table, uint32_t seconds);
/* With `rechecks`, a flow with a new mark becomes due, as that may change its route. */
int keepalive_marked(struct table *table, bool rechecks);
/* Deletes netfilter's translations of the flows that pass the test. Returns how many. */
int keepalive_end(struct table *table, flow_test *test, const void *ctx);
