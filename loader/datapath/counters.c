// SPDX-License-Identifier: GPL-2.0-only
/* Reading the per-CPU outcome counters. */
#include "datapath/counters.h"

#include <bpf/libbpf.h>

#include <xnat/history.h>

#include "util/report.h"

#define DESCRIBE(constant, name, group, meaning) \
	{ name, XNAT_GROUP_##group, meaning },

const struct outcome_info outcomes[XNAT_OUTCOME_COUNT] = { XNAT_OUTCOMES(
	DESCRIBE) };

const char *const group_names[XNAT_GROUP_PASSED] = { "xdp", "tc", "kernel",
						     "dropped" };

int counters_read_from(const struct maps *maps, uint32_t first_cpu,
		       struct counters *counters)
{
	const int cpus = libbpf_num_possible_cpus();
	AUTO_FREE struct xnat_count *parts = NULL;

	if (cpus < 0)
		return fail_with(cpus, "cannot count the CPUs in /sys");
	parts = calloc((size_t)cpus, sizeof(*parts));
	if (!parts)
		return fail_with(-ENOMEM, "cannot read the counters");

	*counters = (struct counters){};
	for (uint32_t i = 0; i < XNAT_OUTCOME_COUNT; i++) {
		const int error = map_read(maps, MAP_COUNTERS, i, parts);

		if (error)
			return fail_with(error, "cannot read the counters");
		for (uint32_t cpu = first_cpu; cpu < (uint32_t)cpus; cpu++)
			count_add(&counters->outcome[i], parts[cpu]);
		count_add(&counters->group[outcomes[i].group],
			  counters->outcome[i]);
	}
	return 0;
}

int counters_read(const struct maps *maps, struct counters *counters)
{
	return counters_read_from(maps, 0, counters);
}
