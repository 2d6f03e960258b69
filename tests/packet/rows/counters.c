// SPDX-License-Identifier: GPL-2.0-only
/* Counts go past 32 bits, and follow a half in and out of its hot place. */
#include <arpa/inet.h>

#include <bpf/libbpf.h>

#include "datapath/hot.h"
#include "entries.h"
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
	struct xnat_count before, after;

	flow_establish(flow);
	entries_edit(MAP_HALVES, fill_half);
	places_edit(fill_hot);
	before = flows_total();
	assert_in_range(before.packets, 2ULL * UINT32_MAX, 4ULL * UINT32_MAX);
	expect_exchange(flow, CARRIED);
	after = flows_total();
	assert_counted(&after, before.packets, flow);
}

static uint32_t places_in_use;
static uint64_t hot_packets;

static void note_place(void *value)
{
	const struct xnat_hot *hot = value;

	places_in_use += hot->key.pad;
	hot_packets += hot->key.pad ? hot->half.packets : 0;
}

static void survey_places(void)
{
	places_in_use = 0;
	hot_packets = 0;
	places_edit(note_place);
}

ROW(new_flow_is_hot_until_it_ends, UDP | TCP | HOT)
{
	flow_establish(flow);
	survey_places();
	assert_in_range(hot_packets, 2, UINT32_MAX);
	assert_int_equal(places_in_use, XNAT_SIDES);
	assert_int_equal(table_flush(&router.table, NULL, NULL), 1);
	survey_places();
	assert_int_equal(places_in_use, 0);
}

static uint32_t place_of_outward(const struct flow *flow)
{
	const struct xnat_key key = {
		.tuple = { htonl(flow->inside.addr), htonl(flow->remote.addr),
			   htons(flow->inside.port), htons(flow->remote.port) }
	};
	struct hot_view view CLEANUP(hot_close) = hot_open(&router.maps);

	return hot_place_of(&view, &key);
}

static uint16_t port_in_place(uint32_t place)
{
	struct hot_view view CLEANUP(hot_close) = hot_open(&router.maps);
	const struct xnat_hot hot = hot_read(&view, place);

	return hot.key.pad ? ntohs(hot.key.tuple.sport) : 0;
}

/* Whether XDP or TC carries them follows the probes, and is no matter here. */
static void send_for_a_lease(const struct flow *flow, uint64_t *sent)
{
	const struct packet packet = outward(flow),
			    wanted = sent_out(flow, packet);
	struct trip trip;

	time_advance(PAST_LEASE);
	for (int i = 0; i < 2; i++, (*sent)++) {
		travel(&trip, &packet);
		assert_true(trip_ended_as(&trip, SENT, &wanted));
	}
}

ROW(busy_flow_takes_the_place_of_an_idle_one_only, UDP | HOT)
{
	const uint32_t place = place_of_outward(flow);
	struct flow rival = *flow;
	uint64_t sent;

	do
		rival.outside.port = ++rival.inside.port;
	while (place_of_outward(&rival) != place);
	flow_establish(flow);
	flow_establish(&rival);
	sent = flows_total().packets;

	for (int i = 0; i < 8; i++) {
		send_for_a_lease(flow, &sent);
		send_for_a_lease(&rival, &sent);
	}
	assert_int_equal(port_in_place(place), flow->inside.port);
	for (int i = 0; i < 8; i++)
		send_for_a_lease(&rival, &sent);
	assert_int_equal(port_in_place(place), rival.inside.port);
	send_for_a_lease(flow, &sent);
	assert_int_equal(flows_total().packets, sent);
}
