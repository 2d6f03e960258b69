/* SPDX-License-Identifier: GPL-2.0-only */
/* Changing the flow table, which only the control program can do. */
#pragma once

#include <xnat/control.h>

#include "datapath/maps.h"

struct table {
	const struct maps *maps;
	int control_fd; /* -1 until it is needed */
	bool has_rechecks; /* table_gc() has seen a flow amid one */
};

/* Finds the program that another process has loaded for this table, or loads one. */
int control_open(struct table *table);
/* Returns the program's answer, or a negative errno. */
int control_run(struct table *table, const struct xnat_request *request);
/* Has it look at each of these slots: see XNAT_GC. */
int control_collect(struct table *table, struct xnat_gc_request *request,
		    uint32_t count);
