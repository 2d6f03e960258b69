// SPDX-License-Identifier: GPL-2.0-only
/* Sizing the flow table by the memory of the machine. */
#include "datapath/sizing.h"

#include <sys/sysinfo.h>

#include "util/report.h"

/* A flow's slot, halves, binding and buckets, with a 64-bit kernel's overhead. */
#define BYTES_PER_FLOW 640
#define MEMORY_PER_DEFAULT_FLOW 4096
#define MIN_DEFAULT_FLOWS 1024
#define MAX_DEFAULT_FLOWS 262144

uint64_t total_memory(void)
{
	struct sysinfo info = {};

	sysinfo(&info);
	return (uint64_t)info.totalram * info.mem_unit;
}

uint32_t affordable_flows(void)
{
	const uint64_t max = total_memory() / MEMORY_PER_DEFAULT_FLOW;
	uint32_t flows = MAX_DEFAULT_FLOWS;

	while (flows > max && flows > MIN_DEFAULT_FLOWS)
		flows /= 2;
	return flows;
}

uint32_t max_flows_for(const struct settings *settings)
{
	if (settings->stateless)
		return 0;
	return settings->max_flows ?: affordable_flows();
}

/* The kernel would sooner kill processes than refuse the maps. */
int check_table_memory(uint32_t max_flows)
{
	const uint64_t max = total_memory() / 2 / BYTES_PER_FLOW;

	if (max_flows > max)
		return fail(
			-ENOMEM,
			"max-flows: %u would take over half of this machine's memory; the limit here is %ju",
			max_flows, (uintmax_t)max);
	return 0;
}
