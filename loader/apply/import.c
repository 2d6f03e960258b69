// SPDX-License-Identifier: GPL-2.0-only
/* Making flows of conntrack's entries. */
#include "apply/import.h"

#include <bpf/bpf.h>

#include "apply/revalidate.h"
#include "datapath/adopt.h"
#include "kernel/netfilter.h"
#include "kernel/routes.h"
#include "netfilter/entry.h"
#include "util/report.h"

/* The monitor has other work too. */
#define MAX_WANTED 1024
#define ENTRIES_PER_CLOCK 256

struct importer {
	struct instance *instance;
	struct import_result *result;
	struct revalidation revalidation;
	struct nl_sock *conntrack;
	struct route_asker routes;
	uint32_t now;
	uint32_t seen; /* entries; the clock is read for every so many */
	bool table_was_empty;
	int error;
};

static void importer_close(struct importer *importer)
{
	revalidation_close(&importer->revalidation);
	free_socket(&importer->conntrack);
	free_socket(&importer->routes.socket);
}

static int importer_open(struct importer *importer)
{
	importer->conntrack = conntrack_connect();
	if (!importer->conntrack)
		return fail(-EIO, "cannot open a netlink socket for conntrack");
	return revalidation_open(&importer->revalidation, importer->instance,
				 importer->instance->settings.filtering);
}

/* A helper must see every packet, and conntrack keeps its own ports of other protocols. */
static bool may_be_imported(const struct conntrack_entry *entry)
{
	const struct xnat_key *key = &entry->tuple[CT_ORIGINAL].key;

	return entry->status & IPS_NAT_MASK && !entry->has_helper &&
	       !entry->has_zone && !(entry->status & IPS_SEQ_ADJUST) &&
	       !key->ipv6 && entry->tcp_state < TCP_CONNTRACK_TIME_WAIT &&
	       (key->protocol == IPPROTO_ICMP
			? key->echo != XNAT_NOT_ECHO
			: has_ports(key->protocol) || !key_ports(key));
}

static struct xnat_flow_end end_of(struct importer *importer,
				   const struct conntrack_entry *entry, int dir)
{
	const uint32_t ifindex = routes_ask_interface(
		&importer->routes, entry->tuple[dir].key.tuple.saddr);
	const struct xnat_attachment *iface =
		instance_iface(importer->instance, ifindex);
	const bool replied = entry->status & IPS_SEEN_REPLY;

	/* The WAN may be down, or reached only by a policy rule. */
	const enum xnat_role other = ifindex ? XNAT_NO_ROLE : XNAT_WAN;

	return (struct xnat_flow_end){
		.ifindex = ifindex,
		.role = ifindex && iface ? iface->role : other,
		.has_sent = dir == CT_ORIGINAL || replied,
		.acked = replied &&
			 entry->tuple[dir].key.protocol == IPPROTO_TCP,
	};
}

/* The first packet each way goes through the kernel, which shows if the rest need not. */
static bool make_flow(struct importer *importer,
		      const struct conntrack_entry *entry,
		      struct xnat_flow *flow)
{
	const struct xnat_flow_end ends[] = {
		end_of(importer, entry, CT_ORIGINAL),
		end_of(importer, entry, CT_REPLY)
	};
	const uint8_t protocol = entry->tuple[CT_ORIGINAL].key.protocol;
	const int originator = ends[CT_ORIGINAL].role == XNAT_WAN;

	*flow = (struct xnat_flow){
		.kind = XNAT_NAT,
		.state = XNAT_OPENING,
		.timer = protocol_timer(protocol),
		.originator = (uint8_t)originator,
		.flags = originator ? XNAT_INBOUND : 0,
	};
	for (int side = 0; side < XNAT_SIDES; side++) {
		flow->key[side] = entry->tuple[side ^ originator].key;
		flow->end[side] = ends[side ^ originator];
		flow->recheck[side] = XNAT_RECHECK_ARMED;
	}
	if (protocol == IPPROTO_TCP && !tcp_is_established(flow))
		flow->timer = XNAT_TIMER_TRANSITORY;
	if (importer->seen++ % ENTRIES_PER_CLOCK == 0)
		table_now(&importer->instance->table, &importer->now);
	flow->seen = importer->now;
	flow->kernel_seen = short_stamp(flow->seen);
	return flow->end[XNAT_INSIDE].role == XNAT_LAN &&
	       flow->end[XNAT_OUTSIDE].role == XNAT_WAN;
}

/* Fails unless netfilter hides the host behind an address that a WAN may send from. */
static bool set_address(const struct importer *importer, struct xnat_flow *flow,
			bool *is_routed_by_fib)
{
	const __be32 addr = flow->key[XNAT_OUTSIDE].tuple.daddr;
	const struct maps *maps = &importer->instance->maps;
	struct xnat_addr own = {};
	struct xnat_link wan = {};

	if (addr == flow->key[XNAT_INSIDE].tuple.saddr ||
	    map_read(maps, MAP_ADDRS, addr, &own) || own.role == XNAT_LAN ||
	    own.is_private)
		return false;
	*is_routed_by_fib = own.role != XNAT_WAN ||
			    own.ifindex == flow->end[XNAT_OUTSIDE].ifindex;
	if (own.role == XNAT_WAN)
		flow->end[XNAT_OUTSIDE].ifindex = own.ifindex;
	map_read(maps, MAP_LINKS, flow->end[XNAT_OUTSIDE].ifindex, &wan);
	if (addr != wan.addr)
		flow->flags |= XNAT_FIXED_ADDR;
	return flow->end[XNAT_OUTSIDE].ifindex;
}

static bool may_be_own(const struct importer *importer,
		       const struct conntrack_entry *entry,
		       struct xnat_flow *flow)
{
	const struct revalidation *rv = &importer->revalidation;
	const struct xnat_tuple *out = &flow->key[XNAT_INSIDE].tuple;
	const struct xnat_tuple *in = &flow->key[XNAT_OUTSIDE].tuple;
	struct xnat_target target = {};

	if (entry->status & IPS_EXPECTED || out->daddr != in->saddr ||
	    out->dport != in->sport)
		return false;
	if (rv->rules.entries && flow->originator == XNAT_OUTSIDE)
		rule_find_inbound(rv->rules.entries, &flow->key[XNAT_OUTSIDE],
				  true, rv->now, &target);
	else if (rv->rules.entries)
		rule_find_outbound(rv->rules.entries, &flow->key[XNAT_INSIDE],
				   rv->now, &target);
	flow->origin = target.origin;
	if (target.origin != XNAT_OUTBOUND)
		flow->flags &= ~XNAT_HOLDS_PORT;
	return revalidate_saved_flow(rv, flow, &(struct xnat_addresses6){},
				     true);
}

static void choose_origin(const struct importer *importer,
			  const struct conntrack_entry *entry,
			  struct xnat_flow *flow)
{
	struct xnat_flow own;

	if (has_ports(flow->key[XNAT_INSIDE].protocol))
		flow->flags |= XNAT_HOLDS_PORT;
	own = *flow;
	flow->origin = XNAT_NETFILTER;
	if (may_be_own(importer, entry, &own))
		*flow = own;
}

/* One that has finished, or that netfilter no longer translates that way, gives way. */
static bool is_present(const struct importer *importer,
		       const struct xnat_flow *flow)
{
	struct table *table = &importer->instance->table;
	struct xnat_flow found;
	struct xnat_half half;

	/* A walk may come to an entry twice, unless that has been replaced. */
	if ((importer->table_was_empty && flow->origin != XNAT_NETFILTER) ||
	    !table_find(table, &flow->key[XNAT_INSIDE], &half) ||
	    map_read(table->maps, MAP_FLOWS, half.flow, &found))
		return false;
	/* Conntrack has not seen its FINs. */
	if (found.origin == XNAT_NETFILTER &&
	    found.timer == XNAT_TIMER_CLOSED &&
	    memcmp(found.key, flow->key, sizeof(found.key)) == 0)
		return true;
	if (found.state > XNAT_FINISHED &&
	    (found.origin != XNAT_NETFILTER ||
	     (flow->origin == XNAT_NETFILTER &&
	      memcmp(found.key, flow->key, sizeof(found.key)) == 0)))
		return true;
	table_evict_rivals(table, &found, true);
	return false;
}

/*
 * A flow that is offloaded before its entry is replaced loses no packet, even if this is
 * killed in between. That will not do if the entry decides its path.
 */
static bool may_be_offloaded_first(const struct conntrack_entry *entry,
				   const struct xnat_flow *flow)
{
	return flow->origin != XNAT_NETFILTER && !entry->mark &&
	       entry->status & IPS_SEEN_REPLY;
}

static void import_entry(const struct conntrack_entry *entry, void *ctx)
{
	static const struct xnat_addresses6 none;
	struct importer *importer = ctx;
	struct xnat_count counts[XNAT_SIDES];
	struct xnat_flow flow;
	bool is_routed_by_fib;
	int outcome;

	if (importer->error || !may_be_imported(entry) ||
	    !make_flow(importer, entry, &flow) ||
	    !set_address(importer, &flow, &is_routed_by_fib) ||
	    ipsec_covers(&importer->revalidation.ipsec, &flow, &none))
		return;
	choose_origin(importer, entry, &flow);
	if (is_present(importer, &flow))
		return;
	for (int side = 0; side < XNAT_SIDES; side++) {
		counts[side] = entry->counts[side ^ flow.originator];
		if (is_routed_by_fib && may_be_offloaded_first(entry, &flow))
			flow.recheck[side] = XNAT_RECHECK_DUE;
	}
	outcome = table_enter(&importer->instance->table, XNAT_IMPORT, &flow,
			      &none, counts);
	importer->error = MIN(outcome, 0);
	if (outcome != XNAT_CONTINUE) {
		importer->result->left++;
		return;
	}
	importer->result->taken++;
	importer->result->netfilters += flow.origin == XNAT_NETFILTER;
	/* If this fails, or is killed, the monitor's next pass does it. */
	if (flow.recheck[XNAT_INSIDE] == XNAT_RECHECK_DUE)
		conntrack_delete(importer->conntrack,
				 &entry->tuple[CT_ORIGINAL]);
	else
		entry_establish(importer->conntrack, &flow, &none,
				entry->timeout, flow.origin == XNAT_NETFILTER,
				false);
}

int import_all(struct instance *instance, struct import_result *result)
{
	struct importer importer CLEANUP(
		importer_close) = { .instance = instance, .result = result };
	struct xnat_table state;
	int error;

	if (instance->settings.no_nat || !conntrack_count())
		return 0;
	error = importer_open(&importer)
			?: table_state(&instance->table, &state);
	if (error)
		return error;
	importer.table_was_empty = !state.used;
	error = conntrack_walk(IPS_SRC_NAT, IPS_SRC_NAT, import_entry,
			       &importer)
			?: conntrack_walk(IPS_DST_NAT, IPS_NAT_MASK,
					  import_entry, &importer);
	if (error)
		return fail(
			-EIO,
			"cannot list conntrack's entries, so connections that masquerade translates are not taken over: %s (the kernel needs CONFIG_NF_CT_NETLINK)",
			nl_geterror(error));
	return importer.error;
}

bool import_is_wanted(const struct instance *instance)
{
	struct xnat_key key;

	return !bpf_map_lookup_elem(instance->maps.fd[MAP_TO_IMPORT], NULL,
				    &key);
}

/* An exchange of DNS, or a handshake, is not worth a flow yet. */
static bool is_worth_importing(const struct conntrack_entry *entry)
{
	const struct xnat_key *key = &entry->tuple[CT_ORIGINAL].key;

	if (key->protocol == IPPROTO_TCP)
		return entry->tcp_state == TCP_CONNTRACK_ESTABLISHED;
	return entry->status & IPS_SEEN_REPLY &&
	       (entry->status & IPS_ASSURED ||
		key->tuple.dport != htons(XNAT_DNS_PORT));
}

int import_wanted(struct instance *instance, struct import_result *result)
{
	struct importer importer CLEANUP(
		importer_close) = { .instance = instance, .result = result };
	const int fd = instance->maps.fd[MAP_TO_IMPORT];
	const bool can = conntrack_max() && !importer_open(&importer);
	struct xnat_key sent;

	for (int i = 0;
	     i < MAX_WANTED && !bpf_map_lookup_and_delete_elem(fd, NULL, &sent);
	     i++) {
		const struct conntrack_tuple reply = { .key = key_reversed(
							       &sent) };
		struct conntrack_entry entry;

		if (can && !conntrack_get(importer.conntrack, &reply, &entry) &&
		    is_worth_importing(&entry))
			import_entry(&entry, &importer);
	}
	return importer.error;
}
