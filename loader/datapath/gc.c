// SPDX-License-Identifier: GPL-2.0-only
/* Finding flows to reclaim by reading the table in place, and ending chosen ones. */
#include "datapath/gc.h"

#include "datapath/scan.h"
#include "datapath/upgrade.h"
#include "kernel/conntrack.h"
#include "kernel/netfilter.h"

struct sweep {
	struct table *table;
	struct nl_sock *conntrack; /* NULL if it has no entries */
	uint32_t count;
	struct xnat_gc_request request;
};

static void sweep_close(struct sweep *sweep)
{
	free_socket(&sweep->conntrack);
}

/*
 * Conntrack has seen only the handshake, and would call an ended connection's packets
 * invalid. The firewall would then drop those that are to be answered with a RST.
 */
static bool has_stale_entry(const struct scan *scan,
			    const struct xnat_flow *flow)
{
	if (flow->kind == XNAT_LOCAL || flow->origin == XNAT_NETFILTER)
		return false;
	return flow->recheck[XNAT_INSIDE] | flow->recheck[XNAT_OUTSIDE] ||
	       (flow->kind == XNAT_NAT && flow->timer == XNAT_TIMER_TCP &&
		scan_may_have_entry(scan, flow));
}

static int sweep_commit(struct sweep *sweep)
{
	const uint32_t count = sweep->count;

	sweep->count = 0;
	return control_collect(sweep->table, &sweep->request, count);
}

static int collect_if_due(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct sweep *sweep = ctx;

	if (scan_is_live(scan, flow)) {
		if (flow->recheck[XNAT_INSIDE] | flow->recheck[XNAT_OUTSIDE])
			sweep->table->has_rechecks = true;
		if (!flow_went_unanswered(flow, scan->config.second, scan->now))
			return 0;
	} else if (sweep->conntrack && has_stale_entry(scan, flow)) {
		struct conntrack_tuple tuple = { flow->key[XNAT_INSIDE],
						 scan_addresses(scan, flow) };

		tuple.key.tuple = flow_inside_tuple(flow, XNAT_INSIDE);
		conntrack_delete(sweep->conntrack, &tuple);
	}
	sweep->request.indexes[sweep->count++] = scan->index;
	return sweep->count == XNAT_GC_BATCH ? sweep_commit(sweep) : 0;
}

int table_gc(struct table *table)
{
	struct sweep sweep CLEANUP(sweep_close) = {
		.table = table,
		.conntrack = conntrack_count() ? conntrack_connect() : NULL,
	};

	table->has_rechecks = false;
	return table_scan(table, collect_if_due, &sweep)
		       ?: sweep_commit(&sweep);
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
