// SPDX-License-Identifier: GPL-2.0-only
/* Counts go past 32 bits, and follow a half in and out of its hot slot. */
#include <arpa/inet.h>

#include <bpf/libbpf.h>

#include "datapath/hot.h"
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

static void fill_hot(void *value)
{
	fill_half(&((struct xnat_hot *)value)->half);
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
	hot_slots_edit(fill_hot);
	before = flows_total();
	assert_in_range(before.packets, 2ULL * UINT32_MAX, 4ULL * UINT32_MAX);
	expect_exchange(flow, OFFLOADED);
	after = flows_total();
	assert_counted(&after, before.packets, flow);
}

static uint32_t slots_in_use;
static uint64_t hot_packets;

static void count_slot(void *value)
{
	const struct xnat_hot *hot = value;

	slots_in_use += hot->key.pad;
	hot_packets += hot->key.pad ? hot->half.packets : 0;
}

static void count_hot_slots(void)
{
	slots_in_use = 0;
	hot_packets = 0;
	hot_slots_edit(count_slot);
}

ROW(new_flow_is_hot_until_it_ends, UDP | TCP | HOT)
{
	flow_establish(flow);
	count_hot_slots();
	assert_in_range(hot_packets, 2, UINT32_MAX);
	assert_int_equal(slots_in_use, XNAT_SIDES);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	count_hot_slots();
	assert_int_equal(slots_in_use, 0);
}

static uint32_t slot_of_outward(const struct flow *flow)
{
	const struct xnat_key key = {
		.tuple = { htonl(flow->inside.addr), htonl(flow->remote.addr),
			   htons(flow->inside.port), htons(flow->remote.port) }
	};
	struct hot_view view CLEANUP(hot_close) = hot_open(&router.maps);

	return hot_slot_of(&view, &key);
}

static uint16_t port_in_slot(uint32_t slot)
{
	struct hot_view view CLEANUP(hot_close) = hot_open(&router.maps);
	const struct xnat_hot hot = hot_read(&view, slot);

	return hot.key.pad ? ntohs(hot.key.tuple.sport) : 0;
}

/* The probes decide whether XDP or TC forwards them, and either will do. */
static void send_after_expiry(const struct flow *flow, uint64_t *sent)
{
	const struct packet packet = outward(flow),
			    wanted = sent_out(flow, packet);
	struct trace trace;

	time_advance(PAST_NEXTHOP);
	for (int i = 0; i < 2; i++, (*sent)++) {
		inject(&trace, &packet);
		assert_true(trace_ended_as(&trace, SENT, &wanted));
	}
}

ROW(busy_flow_takes_the_hot_slot_of_an_idle_one_only, UDP | HOT)
{
	const uint32_t slot = slot_of_outward(flow);
	struct flow rival = *flow;
	uint64_t sent;

	do
		rival.outside.port = ++rival.inside.port;
	while (slot_of_outward(&rival) != slot);
	flow_establish(flow);
	flow_establish(&rival);
	sent = flows_total().packets;

	for (int i = 0; i < 8; i++) {
		send_after_expiry(flow, &sent);
		send_after_expiry(&rival, &sent);
	}
	assert_int_equal(port_in_slot(slot), flow->inside.port);
	for (int i = 0; i < 8; i++)
		send_after_expiry(&rival, &sent);
	assert_int_equal(port_in_slot(slot), rival.inside.port);
	send_after_expiry(flow, &sent);
	assert_int_equal(flows_total().packets, sent);
}
