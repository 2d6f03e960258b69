/* SPDX-License-Identifier: GPL-2.0-only */
/* Sweeping the flow table. */
#pragma once

#include "datapath/table.h"

/*
 * Reclaims every flow that has expired or was ended. A table of a former layout is
 * left to its own monitor.
 */
int table_gc(struct table *table);
/* Ends and reclaims the flows that `test` selects, or all. Returns how many. */
int table_flush(struct table *table, flow_test *test, const void *ctx);
