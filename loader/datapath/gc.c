// SPDX-License-Identifier: GPL-2.0-only
/* Finding flows to reclaim by reading the table in place, and ending chosen ones. */
#include "datapath/gc.h"

#include <sys/mman.h>

#include "datapath/upgrade.h"
#include "kernel/conntrack.h"
#include "kernel/netfilter.h"
#include "util/report.h"

/* Mapped at a time, since mapped pages count as the process's own. */
#define WINDOW_FLOWS 4096U
/* Twice the time for which conntrack keeps a handshake that it has not seen the end of. */
#define HANDSHAKE_SECONDS 120

struct sweep {
	struct table *table;
	struct xnat_config config;
	uint32_t now;
	uint32_t count;
	struct nl_sock *conntrack; /* NULL if it has no entries */
	struct xnat_gc_request request;
};

static bool needs_collecting(const struct sweep *sweep,
			     const struct xnat_flow *flow)
{
	if (flow->state <= XNAT_DEAD)
		return flow->state == XNAT_DEAD;
	return flow_has_expired(flow, sweep->config.lifetime, sweep->now) ||
	       flow_went_unanswered(flow, sweep->config.second, sweep->now);
}

static void sweep_close(struct sweep *sweep)
{
	free_socket(&sweep->conntrack);
}

/*
 * Conntrack has seen only the handshake, and would call an ended connection's packets
 * invalid. The firewall would then drop those that are to be answered with a RST.
 */
static void forget_handshake(const struct sweep *sweep,
			     const struct xnat_flow *flow)
{
	struct conntrack_tuple tuple = { .key = flow->key[XNAT_INSIDE] };

	if (sweep->conntrack && flow->kind == XNAT_NAT &&
	    flow->timer == XNAT_TIMER_TCP &&
	    !older_than(flow->kernel_seen,
			HANDSHAKE_SECONDS * sweep->config.second, sweep->now))
		conntrack_delete(sweep->conntrack, &tuple);
}

static int sweep_commit(struct sweep *sweep)
{
	const uint32_t count = sweep->count;

	sweep->count = 0;
	return control_collect(sweep->table, &sweep->request, count);
}

static int sweep_window(struct sweep *sweep, uint32_t first, uint32_t count)
{
	const size_t size = count * sizeof(struct xnat_flow);
	const struct xnat_flow *flows =
		mmap(NULL, size, PROT_READ, MAP_SHARED,
		     sweep->table->maps->fd[MAP_FLOWS],
		     (off_t)first * (off_t)sizeof(*flows));
	int error = 0;

	if (flows == MAP_FAILED)
		return fail_with(-errno, "cannot map the flows");
	for (uint32_t i = 0; i < count && !error; i++) {
		if (!needs_collecting(sweep, &flows[i]))
			continue;
		forget_handshake(sweep, &flows[i]);
		sweep->request.indexes[sweep->count++] = first + i;
		if (sweep->count == XNAT_GC_BATCH)
			error = sweep_commit(sweep);
	}
	munmap((void *)flows, size);
	return error;
}

int table_gc(struct table *table)
{
	struct sweep sweep CLEANUP(sweep_close) = { .table = table };
	struct xnat_table state;
	int error = table_state(table, &state);

	if (error || !state.used || !map_is_current(table->maps, MAP_TABLE))
		return error;
	map_read(table->maps, MAP_CONFIG, 0, &sweep.config);
	sweep.conntrack = conntrack_count() ? conntrack_connect() : NULL;
	error = table_now(table, &sweep.now);
	for (uint32_t first = 0; !error && first < state.high_water;
	     first += WINDOW_FLOWS)
		error = sweep_window(
			&sweep, first,
			MIN(WINDOW_FLOWS, state.high_water - first));
	return error ?: sweep_commit(&sweep);
}

struct flush {
	struct table *table;
	flow_test *test;
	const void *ctx;
	int count;
};

static int kill_if_selected(const struct table_entry *entry, void *ctx)
{
	struct flush *flush = ctx;
	const struct maps *maps = flush->table->maps;
	int killed;

	if (flush->test &&
	    !flush->test(entry->flow, &entry->addresses, flush->ctx))
		return 0;
	killed = map_is_current(maps, MAP_TABLE)
			 ? control_run(flush->table,
				       &(struct xnat_request){
					       .operation = XNAT_KILL,
					       .index = entry->index,
					       .flow = *entry->flow })
			 : former_flow_kill(maps, entry->index,
					    entry->flow->key);
	flush->count += killed > 0;
	return MIN(killed, 0);
}

int table_flush(struct table *table, flow_test *test, const void *ctx)
{
	struct flush flush = { table, test, ctx, 0 };
	int error = table_walk(table, kill_if_selected, &flush);

	if (!error && flush.count)
		error = table_gc(table);
	return error ?: flush.count;
}
