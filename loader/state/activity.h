/* SPDX-License-Identifier: GPL-2.0-only */
/* The traffic between two samples of an instance. */
#pragma once

#include "config/filter.h"
#include "datapath/counters.h"
#include "datapath/hosts.h"
#include "state/instance.h"

#define MAX_BUSY_FLOWS 100

struct busy_flow {
	struct xnat_flow flow;
	struct xnat_addresses6 addresses;
	uint64_t bytes[XNAT_SIDES];
};

/* These counts are since the previous sample. */
struct activity {
	uint32_t milliseconds;
	uint64_t opened;
	struct xnat_count group[XNAT_GROUP_PASSED];
	struct xnat_table table;
	struct hosts hosts; /* the busiest first, as are the flows */
	struct busy_flow flows[MAX_BUSY_FLOWS];
	size_t flow_count;
};

struct slot_baseline;

/* What the next sample is compared with. */
struct baseline {
	uint32_t milliseconds;
	uint32_t jiffies;
	uint64_t opened;
	struct counters counters;
	VECTOR(struct slot_baseline) slots;
};

/* Fills `activity`, and moves the baseline on. The filter selects hosts and flows. */
int activity_sample(struct activity *activity, struct baseline *baseline,
		    const struct instance *instance,
		    const struct filter *filter);

uint64_t activity_rate(const struct activity *activity, uint64_t count);
