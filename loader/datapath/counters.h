/* SPDX-License-Identifier: GPL-2.0-only */
/* The outcome counters, summed over the CPUs. */
#pragma once

#include <xnat/outcomes.h>

#include "datapath/maps.h"

struct outcome_info {
	const char *name;
	enum xnat_group group;
	const char *meaning;
};

extern const struct outcome_info outcomes[XNAT_OUTCOME_COUNT];
/* The groups that transit packets end in. */
extern const char *const group_names[XNAT_GROUP_PASSED];

struct counters {
	struct xnat_count outcome[XNAT_OUTCOME_COUNT];
	struct xnat_count group[XNAT_GROUP_PASSED + 1];
};

int counters_read(const struct maps *maps, struct counters *counters);
/* The same, over that CPU and those with higher numbers. */
int counters_read_from(const struct maps *maps, uint32_t first_cpu,
		       struct counters *counters);
