// SPDX-License-Identifier: GPL-2.0-only
/* Giving conntrack an entry for each flow, and deleting those that would leak. */
#include "apply/export.h"

#include "datapath/scan.h"
#include "kernel/ipsec.h"
#include "kernel/netfilter.h"
#include "kernel/routes.h"
#include "netfilter/entry.h"
#include "util/report.h"

/* If conntrack cannot hold all, the flows that have spoken this lately come first. */
#define BUSY_SECONDS 30
#define LOOPBACK_IFINDEX 1

struct exporter {
	struct instance *instance;
	struct export_result *result;
	struct nl_sock *conntrack;
	struct route_asker routes;
	struct ipsec_policies ipsec;
	uint32_t room;
	uint32_t tcp_timeout;
	bool masquerades;
	bool takes_busy;
};

static void exporter_close(struct exporter *exporter)
{
	free_socket(&exporter->conntrack);
	free_socket(&exporter->routes.socket);
	ipsec_free_policies(&exporter->ipsec);
}

/* Some room stays free for new connections, and idle flows leave more. */
static uint32_t conntrack_room(bool for_busy)
{
	const uint32_t max = conntrack_max();
	const uint32_t most = max - max / (for_busy ? 64 : 8);
	const uint32_t count = conntrack_count();

	return most > count ? most - count : 0;
}

static int export_flow(struct scan *scan, struct xnat_flow *flow, void *ctx)
{
	struct exporter *exporter = ctx;
	const bool with_nat = flow->kind != XNAT_ROUTED;
	struct xnat_addresses6 addresses;
	int error;

	if (flow->state <= XNAT_FINISHED || !scan_is_live(scan, flow) ||
	    (scan_idle_seconds(scan, flow) < BUSY_SECONDS) !=
		    exporter->takes_busy ||
	    !(with_nat ? exporter->masquerades || flow->origin == XNAT_NETFILTER
		       : flow_is_offloaded(flow)))
		return 0;
	addresses = scan_addresses(scan, flow);
	error = entry_establish(exporter->conntrack, flow, &addresses,
				flow->timer == XNAT_TIMER_TCP
					? exporter->tcp_timeout
					: scan_seconds_left(scan, flow) + 1,
				with_nat, exporter->room);
	/* An entry that was replaced has taken no room. */
	if (exporter->room && !--exporter->room)
		exporter->room = conntrack_room(exporter->takes_busy);
	if (!with_nat)
		return 0;
	/* From now on its packets reach the kernel untranslated. */
	if (!error)
		flow->origin = XNAT_NETFILTER;
	++*(error ? &exporter->result->left : &exporter->result->handed);
	return 0;
}

enum place {
	PLACE_OTHER,
	PLACE_INSIDE,
	PLACE_OUTSIDE
};

static enum place place_of(struct exporter *exporter, __be32 addr)
{
	const uint32_t ifindex =
		is_unicast(addr) ? routes_ask_interface(&exporter->routes, addr)
				 : 0;
	const struct xnat_attachment *iface =
		instance_iface(exporter->instance, ifindex);

	/* The WAN may be down, or reached only by a policy rule. */
	if (!ifindex && is_unicast(addr))
		return PLACE_OUTSIDE;
	if (ifindex <= LOOPBACK_IFINDEX)
		return PLACE_OTHER;
	return iface && iface->role == XNAT_WAN ? PLACE_OUTSIDE : PLACE_INSIDE;
}

/* Masquerade passes over a connection that conntrack already knows. */
static bool would_leak(struct exporter *exporter,
		       const struct conntrack_entry *entry)
{
	const struct settings *settings = &exporter->instance->settings;
	const struct xnat_key *first = &entry->tuple[CT_ORIGINAL].key;
	const struct xnat_key *reply = &entry->tuple[CT_REPLY].key;
	const enum place from = place_of(exporter, first->tuple.saddr);
	const bool inbound = from == PLACE_OUTSIDE;
	const struct xnat_flow flow = { .key = { inbound ? *reply : *first,
						 inbound ? *first : *reply } };
	const struct xnat_tuple tuple = flow_inside_tuple(&flow, XNAT_INSIDE);

	return from != PLACE_OTHER &&
	       place_of(exporter, reply->tuple.saddr) ==
		       (inbound ? PLACE_INSIDE : PLACE_OUTSIDE) &&
	       flow.key[XNAT_OUTSIDE].tuple.daddr == tuple.saddr &&
	       !lists_exempt(&settings->lists, &settings->lengths, tuple.saddr,
			     tuple.daddr) &&
	       !ipsec_covers(&exporter->ipsec, &flow,
			     &(struct xnat_addresses6){});
}

static void remove_if_leaking(const struct conntrack_entry *entry, void *ctx)
{
	const struct conntrack_tuple *tuple = &entry->tuple[CT_ORIGINAL];
	struct exporter *exporter = ctx;

	if (!tuple->key.ipv6 && !entry->has_zone &&
	    would_leak(exporter, entry) &&
	    !conntrack_delete(exporter->conntrack, tuple))
		exporter->result->removed++;
}

int export_flows(struct instance *instance, bool masquerades,
		 struct export_result *result)
{
	struct exporter exporter CLEANUP(exporter_close) = {
		.instance = instance,
		.result = result,
		.conntrack = netfilter_is_in_use() ? conntrack_connect() : NULL,
		.masquerades = masquerades,
		.takes_busy = true,
	};
	int error;

	if (!exporter.conntrack)
		return 0;
	exporter.room = conntrack_room(true);
	exporter.tcp_timeout = conntrack_timeout(true);
	error = table_scan(&instance->table, export_flow, &exporter);
	exporter.takes_busy = false;
	exporter.room = conntrack_room(false);
	error = error ?: table_scan(&instance->table, export_flow, &exporter)
		      ?: ipsec_read_policies(&exporter.ipsec);
	if (error || instance->settings.no_nat || !conntrack_count())
		return error;
	error = conntrack_walk(0, IPS_SRC_NAT, remove_if_leaking, &exporter);
	return error ? fail(-EIO,
			    "cannot list conntrack's entries: %s; run 'conntrack -F' before you add a masquerade rule",
			    nl_geterror(error))
		     : 0;
}
