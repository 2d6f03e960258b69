// SPDX-License-Identifier: GPL-2.0-only
/* Counts go past 32 bits. */
#include <bpf/libbpf.h>

#include "map_edit.h"
#include "row.h"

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

static int add_flow(const struct table_entry *entry, void *total)
{
	struct xnat_count *sum = total;

	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_count count = table_count(entry, side);

		sum->packets += count.packets;
		sum->bytes += count.bytes;
	}
	return 0;
}

static struct xnat_count flows_total(void)
{
	struct xnat_count total = {};

	must(table_walk(&router.table, add_flow, &total));
	return total;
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
	const enum xnat_outcome offloaded =
		env.path == PATH_XDP ? XNAT_BY_XDP : XNAT_BY_TC;
	struct counters totals;

	flow_establish(flow);
	entries_edit(MAP_COUNTERS, fill_count);
	expect_exchange(flow, OFFLOADED);
	must(counters_read(&router.maps, &totals));
	assert_counted(&totals.outcome[offloaded],
		       (uint64_t)libbpf_num_possible_cpus() * UINT32_MAX, flow);
}

ROW(flows_own_counts_pass_4_gib, UDP | UDP6 | FULL)
{
	struct xnat_count before, after;

	flow_establish(flow);
	entries_edit(MAP_HALVES, fill_half);
	before = flows_total();
	assert_int_equal(before.packets, 2ULL * UINT32_MAX);
	expect_exchange(flow, OFFLOADED);
	after = flows_total();
	assert_counted(&after, before.packets, flow);
}
