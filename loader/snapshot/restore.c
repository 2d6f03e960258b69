// SPDX-License-Identifier: GPL-2.0-only
#include "snapshot/restore.h"

#include <bpf/bpf.h>

#include "datapath/clock.h"
#include "snapshot/interfaces.h"
#include "util/report.h"

static void inspect_link(struct revival *revival, size_t index,
			 enum xnat_role role)
{
	const uint32_t ifindex = revival->ifindexes[index];

	map_read(&revival->instance->maps, MAP_LINKS, ifindex,
		 &revival->links[index]);
	/* One that only a pattern waits for is on no list. */
	if (role == XNAT_WAN && ifindex == XNAT_NO_IFINDEX)
		revival->present.has_bare_wan = true;
}

int revival_open(struct revival *revival, const struct instance *instance,
		 const struct saved_head *head, uint64_t downtime_ms)
{
	const size_t count = head->interfaces.count;

	revival->instance = instance;
	revival->downtime_ms = downtime_ms;
	config_set_times(&revival->config, &instance->settings);
	/* Under the strictest filtering there were no flows for it to end. */
	present_open(&revival->present, instance,
		     head->filtering == XNAT_FILTER_ADDRESS_PORT
			     ? XNAT_FILTER_ENDPOINT
			     : head->filtering);

	revival->ifindexes = calloc(count + 1, sizeof(*revival->ifindexes));
	revival->links = calloc(count + 1, sizeof(*revival->links));
	if (!revival->ifindexes || !revival->links)
		return fail(-ENOMEM, "out of memory");
	places_find(instance, head, revival->ifindexes);
	for (size_t i = 0; i < count; i++)
		inspect_link(revival, i, head->interfaces.items[i].role);
	return table_now(&instance->table, &revival->now);
}

void revival_close(struct revival *revival)
{
	present_close(&revival->present);
	free(revival->ifindexes);
	free(revival->links);
}

/* Fails if its time has run out. */
static bool set_times(const struct revival *revival, struct saved_flow *saved)
{
	const struct xnat_config *config = &revival->config;
	const uint64_t idle =
		(saved->idle_ms + revival->downtime_ms) * config->second / 1000;

	saved->flow.seen = revival->now - (uint32_t)idle;
	/* Unanswered UDP is to show itself to the new conntrack at once. */
	saved->flow.kernel_seen = revival->now - config->conntrack_interval - 1;
	return idle <= config->lifetime[saved->flow.timer];
}

/*
 * An end with an ifindex that nothing has still counts as agreed to, and the
 * datapath moves it to wherever its route leads, as after a redial.
 */
static bool set_ifindex(const struct revival *revival,
			struct xnat_flow_end *end)
{
	if (!end->ifindex)
		return true;
	end->ifindex = end->ifindex == SAVED_GONE
			       ? XNAT_NO_IFINDEX
			       : revival->ifindexes[end->ifindex - 1];
	return end->ifindex;
}

/* For an end that still has the file's number. */
static struct xnat_link link_of(const struct revival *revival,
				const struct xnat_flow_end *end)
{
	return end->ifindex && end->ifindex != SAVED_GONE
		       ? revival->links[end->ifindex - 1]
		       : (struct xnat_link){};
}

/* The router's own conversations have no flows, only a record. */
static bool router_has_tuple(const struct revival *revival,
			     const struct xnat_flow *flow)
{
	const struct xnat_key sent = key_reversed(&flow->key[XNAT_OUTSIDE]);
	const int fd = revival->instance->maps.fd[MAP_OWN_PORTS];
	const enum xnat_timer timer = protocol_timer(sent.protocol);
	uint32_t seen;

	return flow->kind == XNAT_NAT &&
	       !bpf_map_lookup_elem(fd, &sent, &seen) &&
	       (int32_t)(revival->now - seen) <=
		       (int32_t)revival->config.lifetime[timer];
}

static enum fate meet_the_live(const struct revival *revival,
			       const struct xnat_flow *flow)
{
	const int fd = revival->instance->maps.fd[MAP_HALVES];
	const struct xnat_key sent = key_reversed(&flow->key[XNAT_OUTSIDE]);
	struct xnat_half half;

	if (!bpf_map_lookup_elem(fd, &flow->key[XNAT_INSIDE], &half))
		return memcmp(&half.to, &sent.tuple, sizeof(half.to)) == 0
			       ? FATE_PRESENT
			       : FATE_CLASHING;
	if (!bpf_map_lookup_elem(fd, &flow->key[XNAT_OUTSIDE], &half) ||
	    router_has_tuple(revival, flow))
		return FATE_CLASHING;
	return FATE_RESTORED;
}

enum fate revival_prepare(const struct revival *revival,
			  struct saved_flow *saved)
{
	struct xnat_flow *flow = &saved->flow;
	struct xnat_flow_end *inside = &flow->end[XNAT_INSIDE];
	struct xnat_flow_end *outside = &flow->end[XNAT_OUTSIDE];
	const struct xnat_link from = link_of(revival, inside);
	const struct xnat_link to = link_of(revival, outside);

	if (!set_times(revival, saved))
		return FATE_EXPIRED;
	if (!set_ifindex(revival, inside) || !set_ifindex(revival, outside))
		return FATE_NO_INTERFACE;
	/* The short cut would go round a filter, or an IPsec policy. */
	if (from.offload != XNAT_OFFLOAD_ALL || to.offload != XNAT_OFFLOAD_ALL)
		inside->ifindex = outside->ifindex = 0;
	if (!present_admits(&revival->present, flow, to.addr != 0))
		return FATE_RULED_OUT;
	if (flow->key[XNAT_INSIDE].ipv6 &&
	    revival->instance->maps.fd[MAP_FLOWS6] < 0)
		return FATE_NO_IPV6;
	return meet_the_live(revival, flow);
}

int revival_enter(const struct revival *revival, struct saved_flow *saved)
{
	const enum fate fate = revival_prepare(revival, saved);
	int outcome;

	if (fate != FATE_RESTORED)
		return (int)fate;
	outcome = table_enter(&revival->instance->table, XNAT_RESTORE,
			      &saved->flow, &saved->addresses, saved->counts);
	if (outcome < 0)
		return outcome;
	if (outcome == XNAT_CONTINUE)
		return FATE_RESTORED;
	return outcome == XNAT_DROP_TABLE_FULL ? FATE_NO_ROOM : FATE_CLASHING;
}
