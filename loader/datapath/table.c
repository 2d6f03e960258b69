// SPDX-License-Identifier: GPL-2.0-only
/* Walking, flushing and copying the flow table. */
#include "datapath/table.h"

#include <bpf/bpf.h>

#include "datapath/clock.h"
#include "datapath/upgrade.h"
#include "util/report.h"

#define WALK_BATCH 256

static int run_control(const struct table *table,
		       const struct xnat_request *request, uint32_t *answer)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = request,
		    .data_size_in = sizeof(*request));
	const int error = bpf_prog_test_run_opts(table->control_fd, &run);

	*answer = run.retval;
	return error ? fail_with(error, "cannot run the control program") : 0;
}

int table_state(const struct table *table, struct xnat_table *state)
{
	int error;

	/* Layout 1's is shorter. */
	*state = (struct xnat_table){};
	error = map_read(table->maps, MAP_TABLE, 0, state);
	return error ? fail_with(error, "cannot read the flow table") : 0;
}

int table_now(const struct table *table, uint32_t *now)
{
	return run_control(
		table, &(struct xnat_request){ .operation = XNAT_CLOCK }, now);
}

struct walk {
	const struct table *table;
	table_visitor *visit;
	void *ctx;
	bool with_ended;
	const struct hot_view *hot;
	struct xnat_config config;
	struct xnat_flow flows[WALK_BATCH];
	uint32_t indexes[WALK_BATCH];
};

static int visit_batch(struct walk *walk, uint32_t count)
{
	struct table_entry entry = { .table = walk->table, .hot = walk->hot };
	/* Read after the flows, so that no stamp lies in the future. */
	int result = table_now(walk->table, &entry.now);

	for (uint32_t i = 0; i < count && !result; i++) {
		struct xnat_flow *flow = &walk->flows[i];
		const uint32_t lifetime =
			walk->config.lifetime[flow->timer % XNAT_TIMERS];
		const bool live = flow->state == XNAT_LIVE &&
				  entry.now - flow->seen <= lifetime;

		if (!live && !(walk->with_ended && flow->state >= XNAT_LIVE))
			continue;
		if (walk->table->maps->layout == 1)
			flow_upgrade(flow);
		entry.flow = flow;
		entry.live = live;
		entry.index = walk->indexes[i];
		if (flow->key[XNAT_INSIDE].ipv6)
			map_read(walk->table->maps, MAP_FLOWS6, entry.index,
				 &entry.addresses);
		entry.jiffies_left =
			live ? lifetime - (entry.now - flow->seen) : 0;
		result = walk->visit(&entry, walk->ctx);
	}
	return result;
}

static int walk_flows(const struct table *table, bool with_ended,
		      table_visitor *visit, void *ctx)
{
	struct hot_view hot CLEANUP(hot_close) = hot_open(table->maps);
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

int table_gc(const struct table *table)
{
	struct xnat_request request = { .operation = XNAT_GC };
	int error;

	/* Only layout 1's own programs can release what its flows hold. */
	if (table->maps->layout == 1)
		return 0;
	do
		error = run_control(table, &request, &request.index);
	while (!error && request.index);
	return error;
}

struct flush {
	flow_test *test;
	const void *ctx;
	int count;
};

static int kill_if_selected(const struct table_entry *entry, void *ctx)
{
	const struct xnat_request request = {
		.operation = XNAT_KILL,
		.index = entry->index,
		.flow = *entry->flow,
	};
	struct flush *flush = ctx;
	uint32_t killed = 0;
	int error = 0;

	if (!flush->test ||
	    flush->test(entry->flow, &entry->addresses, flush->ctx))
		error = run_control(entry->table, &request, &killed);
	flush->count += killed != 0;
	return error;
}

int table_flush(const struct table *table, flow_test *test, const void *ctx)
{
	struct flush flush = { .test = test, .ctx = ctx };
	int error = table_walk(table, kill_if_selected, &flush);

	if (!error && flush.count) {
		wait_grace_period();
		error = table_gc(table);
	}
	return error ? error : flush.count;
}

/*
 * In this order, counts that move from the hot slot to the hash are never read
 * twice.
 */
struct xnat_count table_count(const struct table_entry *entry,
			      enum xnat_side side)
{
	const struct xnat_key *key = &entry->flow->key[side];
	struct xnat_half half = {};
	struct xnat_hot hot;

	bpf_map_lookup_elem(entry->table->maps->fd[MAP_HALVES], key, &half);
	hot = hot_read(entry->hot, hot_slot_of(entry->hot, key));
	if (memcmp(&hot.key, key, offsetof(struct xnat_key, pad)) != 0)
		hot.half.packets = hot.half.bytes = 0;
	return (struct xnat_count){ half.packets + hot.half.packets,
				    half.bytes + hot.half.bytes };
}

int table_enter(const struct table *table, enum xnat_operation operation,
		const struct xnat_flow *flow,
		const struct xnat_addresses6 *addresses,
		const struct xnat_count counts[XNAT_SIDES])
{
	const struct xnat_request request = {
		.operation = operation,
		.flow = *flow,
		.addresses = *addresses,
		.counts = { counts[XNAT_INSIDE], counts[XNAT_OUTSIDE] },
	};
	uint32_t outcome;

	return run_control(table, &request, &outcome) ?: (int)outcome;
}

int table_adopt(const struct table *to, const struct table_entry *entry)
{
	struct xnat_count counts[XNAT_SIDES];

	/* The kernel has stopped forwarding those. */
	if (entry->flow->key[XNAT_INSIDE].ipv6 && to->maps->fd[MAP_FLOWS6] < 0)
		return XNAT_CONTINUE;
	table_counts(entry, counts);
	return table_enter(to, XNAT_ADOPT, entry->flow, &entry->addresses,
			   counts);
}

static int adopt(const struct table_entry *entry, void *to)
{
	const int result = table_adopt(to, entry);

	if (result == XNAT_DROP_TABLE_FULL)
		return fail(
			-ENOSPC,
			"max-flows is less than the flows that are live; raise it, or run 'xnat flush' first");
	return result < 0 ? result : 0;
}

int table_copy(const struct table *to, const struct table *from)
{
	struct table target = *to;
	struct xnat_table state;
	int error = table_state(to, &state);

	/*
	 * Expired flows get their close event now or never, but copied ones
	 * must not.
	 */
	if (!error && !state.high_water)
		error = table_gc(from);
	return error ?: table_walk(from, adopt, &target);
}
