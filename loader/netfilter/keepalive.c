// SPDX-License-Identifier: GPL-2.0-only
/* Renewing the timeouts of conntrack entries for offloaded flows. */
#include "netfilter/keepalive.h"

#include "datapath/scan.h"
#include "kernel/netfilter.h"
#include "netfilter/entry.h"
#include "netfilter/recheck.h"

struct keepalive {
	struct table *table;
	struct nl_sock *conntrack;
	uint32_t idle_seconds;
	uint32_t timeouts
		[2]; /* conntrack's own: of other protocols, and of TCP */
	flow_test *test;
	const void *ctx;
	int ended;
	VECTOR(struct xnat_key) newly_marked;
};

static void keepalive_close(struct keepalive *keepalive)
{
	free_socket(&keepalive->conntrack);
	VECTOR_FREE(keepalive->newly_marked);
}

/*
 * A busy flow's timeout is short, since the flow may end and be reclaimed unseen. An idle
 * one gets conntrack's own, and may so outlive the flow.
 */
static uint32_t timeout_for(const struct keepalive *keepalive,
			    const struct xnat_flow *flow, uint32_t idle)
{
	const uint32_t whole =
		keepalive->timeouts[flow->timer == XNAT_TIMER_TCP];

	return idle < RECHECK_RENEW_SECONDS || flow->state <= XNAT_FINISHED ||
			       whole <= idle
		       ? KEEPALIVE_SECONDS
		       : whole - idle;
}

static int renew_translated(struct scan *scan, struct xnat_flow *flow,
			    void *ctx)
{
	const struct keepalive *keepalive = ctx;
	const struct conntrack_tuple tuple = { .key = flow->key[XNAT_INSIDE] };
	const uint32_t idle = scan_idle_seconds(scan, flow);
	struct conntrack_entry entry;
	int error;

	if (flow->origin != XNAT_NETFILTER || !scan_is_live(scan, flow) ||
	    idle >= keepalive->idle_seconds)
		return 0;
	error = flow_is_offloaded(flow)
			? conntrack_set_timeout(
				  keepalive->conntrack, &tuple,
				  timeout_for(keepalive, flow, idle))
			: conntrack_get(keepalive->conntrack, &tuple, &entry);
	if (error != -NLE_OBJ_NOTFOUND)
		return 0;
	error = control_run(scan->table,
			    &(struct xnat_request){ .operation = XNAT_KILL,
						    .index = scan->index,
						    .flow = *flow });
	return MIN(error, 0);
}

int keepalive_translated(struct table *table, uint32_t seconds)
{
	struct keepalive keepalive CLEANUP(keepalive_close) = {
		.conntrack = conntrack_connect(),
		.idle_seconds = seconds,
		.timeouts = { conntrack_timeout(false),
			      conntrack_timeout(true) },
	};

	return keepalive.conntrack
		       ? table_scan(table, renew_translated, &keepalive)
		       : 0;
}

/* Looking a flow up is dear, so this goes by the entry alone. */
static bool may_need_renewing(const struct conntrack_entry *entry)
{
	const struct xnat_key *key = &entry->tuple[CT_ORIGINAL].key;

	return entry->mark && !entry->has_zone &&
	       entry->tcp_state <= TCP_CONNTRACK_ESTABLISHED &&
	       !(key->protocol == IPPROTO_UDP &&
		 key->tuple.dport == htons(XNAT_DNS_PORT)) &&
	       (!(entry->status & IPS_ASSURED) ||
		entry->timeout < KEEPALIVE_SECONDS / 2);
}

static bool find_flow(const struct table *table,
		      const struct conntrack_entry *entry,
		      struct xnat_flow *flow)
{
	for (int dir = 0; dir < CT_DIRECTIONS; dir++) {
		const struct conntrack_tuple *tuple = &entry->tuple[dir];
		struct xnat_key key = tuple->key;
		struct xnat_half half;

		if (key.ipv6) {
			key.tuple.saddr =
				address6_folded(&tuple->addresses.end[0]);
			key.tuple.daddr =
				address6_folded(&tuple->addresses.end[1]);
		}
		if (table_find(table, &key, &half))
			return !map_read(table->maps, MAP_FLOWS, half.flow,
					 flow);
	}
	return false;
}

static void renew_marked(const struct conntrack_entry *entry, void *ctx)
{
	struct keepalive *keepalive = ctx;
	struct xnat_flow flow;

	if (!may_need_renewing(entry) ||
	    !find_flow(keepalive->table, entry, &flow) ||
	    flow.state != XNAT_ESTABLISHED || !flow_is_offloaded(&flow))
		return;
	conntrack_set_timeout(keepalive->conntrack, &entry->tuple[CT_ORIGINAL],
			      KEEPALIVE_SECONDS);
	if (!(entry->status & IPS_ASSURED))
		(void)VECTOR_PUSH(keepalive->newly_marked,
				  flow.key[XNAT_INSIDE]);
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct xnat_key));
}

static bool is_newly_marked(const struct xnat_flow *flow,
			    const struct xnat_addresses6 *addresses,
			    const void *ctx)
{
	const struct keepalive *keepalive = ctx;

	(void)addresses;
	return bsearch(&flow->key[XNAT_INSIDE], keepalive->newly_marked.items,
		       keepalive->newly_marked.count, sizeof(struct xnat_key),
		       compare_keys);
}

int keepalive_marked(struct table *table, bool rechecks)
{
	struct keepalive keepalive CLEANUP(keepalive_close) = {
		.table = table,
		.conntrack = conntrack_connect(),
	};

	if (!keepalive.conntrack)
		return 0;
	conntrack_walk(IPS_SEEN_REPLY, IPS_SEEN_REPLY | IPS_NAT_MASK,
		       renew_marked, &keepalive);
	VECTOR_SORT(keepalive.newly_marked, compare_keys);
	return rechecks && keepalive.newly_marked.count
		       ? recheck_mark(table, is_newly_marked, &keepalive)
		       : 0;
}

static int end_translated(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct keepalive *keepalive = ctx;
	const struct conntrack_tuple tuple = { .key = flow->key[XNAT_INSIDE] };

	if (flow->origin == XNAT_NETFILTER && scan_is_live(scan, flow) &&
	    keepalive->test(flow, &tuple.addresses, keepalive->ctx)) {
		conntrack_delete(keepalive->conntrack, &tuple);
		keepalive->ended++;
	}
	return 0;
}

int keepalive_end(struct table *table, flow_test *test, const void *ctx)
{
	struct keepalive keepalive CLEANUP(keepalive_close) = {
		.conntrack = conntrack_connect(),
		.test = test,
		.ctx = ctx,
	};

	return keepalive.conntrack
		       ? table_scan(table, end_translated, &keepalive)
				 ?: keepalive.ended
		       : 0;
}
