// SPDX-License-Identifier: GPL-2.0-only
/* Walking and searching the flow table. */
#include "datapath/table.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include "datapath/clock.h"
#include "datapath/upgrade.h"
#include "util/report.h"

#define WALK_BATCH 256

int table_state(const struct table *table, struct xnat_table *state)
{
	int error;

	/* A former layout's is shorter, and agrees only up to `high_water`. */
	*state = (struct xnat_table){};
	error = map_read(table->maps, MAP_TABLE, 0, state);
	if (!map_is_current(table->maps, MAP_TABLE))
		state->active = state->used;
	return error ? fail_with(error, "cannot read the flow table") : 0;
}

int table_now(const struct table *table, uint32_t *now)
{
	struct xnat_clock clock = {};
	const int error = clock_jiffies(now);

	map_read(table->maps, MAP_CLOCK, 0, &clock);
	*now += clock.offset;
	return error;
}

struct walk {
	const struct table *table;
	table_visitor *visit;
	void *ctx;
	bool with_ended;
	const struct former_hot *hot;
	struct xnat_config config;
	struct xnat_flow flows[WALK_BATCH];
	uint32_t indexes[WALK_BATCH];
};

static int visit_batch(struct walk *walk, uint32_t count)
{
	struct table_entry entry = { .table = walk->table, .hot = walk->hot };
	int result = table_now(walk->table, &entry.now);

	for (uint32_t i = 0; i < count && !result; i++) {
		struct xnat_flow *flow = &walk->flows[i];
		const uint32_t lifetime =
			walk->config.lifetime[flow->timer % XNAT_TIMERS];
		bool live;

		flow_upgrade(flow, walk->table->maps->layout);
		live = flow->state > XNAT_DEAD &&
		       !flow_has_expired(flow, walk->config.lifetime,
					 entry.now);
		if (!live && !(walk->with_ended && flow->state != XNAT_FREE))
			continue;
		entry.flow = flow;
		entry.live = live;
		entry.index = walk->indexes[i];
		if (flow->key[XNAT_INSIDE].ipv6)
			map_read(walk->table->maps, MAP_FLOWS6, entry.index,
				 &entry.addresses);
		entry.idle = older_than(flow->seen, 0, entry.now)
				     ? entry.now - flow->seen
				     : 0;
		entry.jiffies_left = live ? lifetime - entry.idle : 0;
		result = walk->visit(&entry, walk->ctx);
	}
	return result;
}

static int walk_flows(const struct table *table, bool with_ended,
		      table_visitor *visit, void *ctx)
{
	struct former_hot hot CLEANUP(former_hot_close) =
		former_hot_open(table->maps);
	struct walk walk = { table, visit, ctx, with_ended, .hot = &hot };
	struct xnat_table state;
	uint32_t cursor = 0;
	int result = table_state(table, &state);

	map_read(table->maps, MAP_CONFIG, 0, &walk.config);
	for (uint32_t done = 0; !result && done < state.high_water;
	     done += WALK_BATCH) {
		uint32_t count = WALK_BATCH;

		result = bpf_map_lookup_batch(
			table->maps->fd[MAP_FLOWS], done ? &cursor : NULL,
			&cursor, walk.indexes, walk.flows, &count, NULL);
		if (result && result != -ENOENT)
			return fail_with(result, "cannot read the flows");
		result = visit_batch(&walk, count);
	}
	return result;
}

int table_walk(const struct table *table, table_visitor *visit, void *ctx)
{
	return walk_flows(table, false, visit, ctx);
}

int table_walk_all(const struct table *table, table_visitor *visit, void *ctx)
{
	return walk_flows(table, true, visit, ctx);
}

struct xnat_count table_count(const struct table_entry *entry,
			      enum xnat_side side)
{
	const struct maps *maps = entry->table->maps;
	struct xnat_half half = {};

	if (!map_is_current(maps, MAP_HALVES))
		return former_count(maps, entry->hot, &entry->flow->key[side]);
	map_read(maps, MAP_HALVES, half_index(entry->index, side), &half);
	return (struct xnat_count){ half.packets, half.bytes };
}

/* A lookup in xnat.bss would copy every bucket, so one page of it is mapped. */
static uint32_t chain_head(const struct maps *maps, uint32_t hash)
{
	const size_t page = (size_t)getpagesize();
	struct xnat_bucket bucket = {};
	const size_t offset = (hash >> XNAT_SMALL_HOT_SHIFT) * sizeof(bucket);
	const int fd = maps->fd[MAP_HOT];
	char *small;

	if (fd >= 0) {
		map_read(maps, MAP_HOT, hash >> bucket_shift(map_size(fd)),
			 &bucket);
		return bucket.head;
	}
	small = mmap(NULL, page, PROT_READ, MAP_SHARED, maps->fd[MAP_SMALL_HOT],
		     (off_t)(offset - offset % page));
	if (small == MAP_FAILED)
		return 0;
	memcpy(&bucket, small + offset % page, sizeof(bucket));
	munmap(small, page);
	return bucket.head;
}

bool table_find(const struct table *table, const struct xnat_key *key,
		struct xnat_half *half)
{
	struct xnat_table state;

	if (table_state(table, &state) || !state.used)
		return false;
	half->next =
		chain_head(table->maps,
			   tuple_hash(state.seed, key->tuple.saddr,
				      key->tuple.daddr, key_hashed_ports(key)));
	for (int i = 0; i < XNAT_MAX_CHAIN && half->next; i++)
		if (!map_read(table->maps, MAP_HALVES, half->next, half) &&
		    memcmp(&half->key, key, sizeof(*key)) == 0)
			return true;
	return false;
}
