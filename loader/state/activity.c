// SPDX-License-Identifier: GPL-2.0-only
/* Computing rates, and ranking hosts and flows, for `top`. */
#include "state/activity.h"

#include <zlib.h>

#include "datapath/clock.h"
#include "datapath/events.h"
#include "util/report.h"

struct slot_baseline {
	uint32_t digest; /* of the flow's keys */
	uint64_t bytes[XNAT_SIDES];
};

struct sampler {
	struct activity *activity;
	struct baseline *baseline;
	const struct filter *filter;
	uint32_t hz;
};

uint64_t activity_rate(const struct activity *activity, uint64_t count)
{
	const uint32_t ms = activity->milliseconds ?: 1;

	return (count * 1000 + ms / 2) / ms;
}

static struct slot_baseline *slot_at(struct baseline *baseline, uint32_t index)
{
	while (baseline->slots.count <= index)
		if (!VECTOR_ADD(baseline->slots))
			return NULL;
	return &baseline->slots.items[index];
}

/* A busy flow is stamped until its next hop expires, give or take a second. */
static bool has_been_idle(const struct sampler *sampler,
			  const struct table_entry *entry)
{
	return entry->idle >
	       entry->now - sampler->baseline->jiffies + sampler->hz;
}

static void measure(const struct sampler *sampler,
		    const struct table_entry *entry, struct slot_baseline *slot,
		    uint64_t moved[XNAT_SIDES])
{
	const uint32_t digest = (uint32_t)crc32_z(
		0, (const Bytef *)entry->flow->key, sizeof(entry->flow->key));

	if (slot->digest != digest)
		*slot = (struct slot_baseline){ .digest = digest };
	else if (has_been_idle(sampler, entry))
		return;
	for (int side = 0; side < XNAT_SIDES; side++) {
		const uint64_t bytes = table_count(entry, side).bytes;

		moved[side] = bytes > slot->bytes[side]
				      ? bytes - slot->bytes[side]
				      : 0;
		slot->bytes[side] = bytes;
	}
}

static uint64_t flow_bytes(const struct busy_flow *busy)
{
	return busy->bytes[XNAT_INSIDE] + busy->bytes[XNAT_OUTSIDE];
}

static void rank_flow(struct activity *activity, const struct busy_flow *busy)
{
	size_t rank = activity->flow_count;

	while (rank &&
	       flow_bytes(&activity->flows[rank - 1]) < flow_bytes(busy))
		rank--;
	if (rank == MAX_BUSY_FLOWS)
		return;
	if (activity->flow_count < MAX_BUSY_FLOWS)
		activity->flow_count++;
	memmove(&activity->flows[rank + 1], &activity->flows[rank],
		(activity->flow_count - rank - 1) * sizeof(*busy));
	activity->flows[rank] = *busy;
}

static bool add_to_host(struct hosts *hosts, const struct busy_flow *busy)
{
	const enum xnat_side side = flow_host_side(&busy->flow);
	const struct xnat_address6 addr =
		flow_host(&busy->flow, &busy->addresses, side);
	struct host *host = hosts_enter(hosts, &addr);

	if (host) {
		host->live++;
		host->total.sent.bytes += busy->bytes[side];
		host->total.received.bytes += busy->bytes[!side];
	}
	return host;
}

static int visit_flow(const struct table_entry *entry, void *ctx)
{
	const struct sampler *sampler = ctx;
	struct busy_flow busy = { *entry->flow, entry->addresses, {} };
	struct slot_baseline *slot;

	if (!filter_matches(entry->flow, &entry->addresses, sampler->filter))
		return 0;
	slot = slot_at(sampler->baseline, entry->index);
	if (slot)
		measure(sampler, entry, slot, busy.bytes);
	if (!slot || (busy.flow.kind != XNAT_LOCAL &&
		      !add_to_host(&sampler->activity->hosts, &busy)))
		return fail_with(-ENOMEM, "cannot measure the flows");
	if (flow_bytes(&busy))
		rank_flow(sampler->activity, &busy);
	return 0;
}

static int compare_busy_hosts(const void *a, const void *b)
{
	const struct host *left = *(struct host *const *)a,
			  *right = *(struct host *const *)b;
	const uint64_t first =
		left->total.sent.bytes + left->total.received.bytes;
	const uint64_t second =
		right->total.sent.bytes + right->total.received.bytes;

	if (first != second)
		return first > second ? -1 : 1;
	if (left->live != right->live)
		return left->live > right->live ? -1 : 1;
	return memcmp(&left->addr, &right->addr, sizeof(left->addr));
}

static int sample_counters(struct activity *activity, struct baseline *baseline,
			   const struct maps *maps)
{
	const uint64_t opened = journal_read(maps).opened;
	const uint32_t milliseconds = clock_milliseconds();
	const struct counters before = baseline->counters;
	const int error = counters_read(maps, &baseline->counters);

	for (int group = 0; group < XNAT_GROUP_PASSED; group++) {
		const struct xnat_count *now = &baseline->counters.group[group];

		activity->group[group] = (struct xnat_count){
			now->packets - before.group[group].packets,
			now->bytes - before.group[group].bytes,
		};
	}
	activity->opened = opened - baseline->opened;
	activity->milliseconds = milliseconds - baseline->milliseconds;
	baseline->opened = opened;
	baseline->milliseconds = milliseconds;
	return error;
}

int activity_sample(struct activity *activity, struct baseline *baseline,
		    const struct instance *instance,
		    const struct filter *filter)
{
	struct sampler sampler = { activity, baseline, filter,
				   jiffies_per_second() };
	const struct table *table = &instance->table;
	uint32_t now;
	int error;

	hosts_free(&activity->hosts);
	activity->flow_count = 0;
	error = table_now(table, &now)
			?: sample_counters(activity, baseline, &instance->maps)
			?: table_state(table, &activity->table)
			?: table_walk(table, visit_flow, &sampler);
	baseline->jiffies = now;
	if (activity->hosts.list.items)
		qsort(activity->hosts.list.items, activity->hosts.list.count,
		      sizeof(struct host *), compare_busy_hosts);
	return error;
}
