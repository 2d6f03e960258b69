// SPDX-License-Identifier: GPL-2.0-only
/* Counts go past 32 bits, on a 32-bit machine too. */
#include <bpf/libbpf.h>

#include "entries.h"
#include "row.h"

static struct xnat_count halves;

static void fill_count(void *value)
{
	*(struct xnat_count *)value =
		(struct xnat_count){ UINT32_MAX, UINT32_MAX };
}

static void fill_half(void *value)
{
	struct xnat_half *half = value;

	half->packets = half->bytes = UINT32_MAX;
}

static void add_half(void *value)
{
	const struct xnat_half *half = value;

	halves.packets += half->packets;
	halves.bytes += half->bytes;
}

static void assert_counted(const struct xnat_count *count, uint64_t before,
			   const struct flow *flow)
{
	const struct packet packet = outward(flow);

	assert_int_equal(count->packets, before + 2);
	assert_int_equal(count->bytes, before + 2ULL * packet_length(&packet));
}

ROW(totals_pass_4_gib, UDP | UDP6 | FULL)
{
	const enum xnat_outcome carried =
		stage.path == PATH_XDP ? XNAT_BY_XDP : XNAT_BY_TC;
	struct counters totals;

	flow_establish(flow);
	entries_edit(MAP_COUNTERS, fill_count);
	expect_exchange(flow, CARRIED);
	must(counters_read(&router.maps, &totals));
	assert_counted(&totals.outcome[carried],
		       (uint64_t)libbpf_num_possible_cpus() * UINT32_MAX, flow);
}

ROW(flows_own_counts_pass_4_gib, UDP | UDP6 | FULL)
{
	flow_establish(flow);
	entries_edit(MAP_HALVES, fill_half);
	expect_exchange(flow, CARRIED);
	halves = (struct xnat_count){};
	entries_edit(MAP_HALVES, add_half);
	assert_counted(&halves, (uint64_t)XNAT_SIDES * UINT32_MAX, flow);
}
