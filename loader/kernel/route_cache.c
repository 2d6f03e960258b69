// SPDX-License-Identifier: GPL-2.0-only
/* Keeping a few routes, and telling which events concern them. */
#include "kernel/route_cache.h"

#include <linux/nexthop.h>

#include <xnat/config.h>

#include "util/report.h"

static struct {
	VECTOR(struct route) routes;
	bool is_current;
	bool has_ipv6;
	bool has_mtus;
} cache;

static bool is_ipv4_default(const struct route *route)
{
	return !route->length && !route->ipv6;
}

static bool is_cached_first(const struct route *route)
{
	return route->mtu || is_ipv4_default(route);
}

/* One more than the datapath has room for is enough to tell that it has too many. */
static bool belongs_in_cache(const struct route *route)
{
	bool has_mtu = route->mtu;
	uint32_t on_interface = 0;

	if (is_ipv4_default(route))
		return true;
	for_each_item(cached, cache.routes) {
		if (cached->ifindex != route->ifindex)
			continue;
		on_interface += cached->mtu || cached->length;
		has_mtu |= cached->mtu && cached->length < route->length &&
			   route_covers(cached, route);
	}
	return has_mtu && on_interface <= XNAT_MAX_ROUTE_MTUS;
}

static void keep(const struct route *route, int *error)
{
	if (!belongs_in_cache(route))
		return;
	cache.has_mtus |= route->mtu != 0;
	if (!VECTOR_PUSH(cache.routes, *route) && !*error)
		*error = fail_with(-ENOMEM, "cannot list the routes");
}

static void keep_first(const struct route *route, void *error)
{
	if (is_cached_first(route))
		keep(route, error);
}

static void keep_more_specific(const struct route *route, void *error)
{
	if (!is_cached_first(route))
		keep(route, error);
}

static int fill(bool with_ipv6)
{
	int no_room = 0, error;

	VECTOR_FREE(cache.routes);
	cache.has_ipv6 = with_ipv6;
	cache.has_mtus = false;
	error = routes_walk(with_ipv6, keep_first, &no_room);
	if (!error && cache.has_mtus)
		error = routes_walk(with_ipv6, keep_more_specific, &no_room);
	cache.is_current = !error && !no_room;
	return error ?: no_room;
}

int route_cache_walk(bool with_ipv6, route_visitor *visit, void *ctx)
{
	const int error = cache.is_current && cache.has_ipv6 >= with_ipv6
				  ? 0
				  : fill(with_ipv6 || cache.has_ipv6);

	if (error)
		return error;
	for_each_item(route, cache.routes)
		if (with_ipv6 || !route->ipv6)
			visit(route, ctx);
	return 0;
}

static void keep_best_gateway(const struct route *route, void *ctx)
{
	struct route *best = ctx;

	if (route->ifindex == best->ifindex && !route->length &&
	    route->gateway && (!best->gateway || route->metric < best->metric))
		*best = *route;
}

__be32 route_cache_gateway(uint32_t ifindex)
{
	struct route best = { .ifindex = ifindex };

	route_cache_walk(false, keep_best_gateway, &best);
	return best.gateway;
}

/* An event does not tell what a route has replaced, so any interface counts. */
static bool has_prefix_of(const struct route *route)
{
	for_each_item(cached, cache.routes)
		if (cached->length == route->length &&
		    route_covers(cached, route))
			return true;
	return false;
}

static void note_route(const struct route *route, void *ctx)
{
	bool *concerns = ctx;

	if (cache.has_ipv6 || !route->ipv6)
		*concerns |= belongs_in_cache(route) || has_prefix_of(route);
}

static uint32_t event_value(struct nlmsghdr *event, int header_size, int type)
{
	return attribute_value(nlmsg_find_attr(event, header_size, type));
}

/* IPv4 routes go with their link, address or next hop, and send no event. */
static bool may_remove(struct nlmsghdr *event, const struct route *route)
{
	const struct ifinfomsg *link = nlmsg_data(event);
	const struct ifaddrmsg *address = nlmsg_data(event);

	switch (event->nlmsg_type) {
	case RTM_NEWLINK:
	case RTM_DELLINK:
		return (uint32_t)link->ifi_index == route->ifindex;
	case RTM_DELADDR:
		return address->ifa_index == route->ifindex ||
		       event_value(event, sizeof(*address), IFA_LOCAL) ==
			       route->source;
	case RTM_DELNEXTHOP:
		return event_value(event, sizeof(struct nhmsg), NHA_ID) ==
		       route->nexthop_id;
	default:
		return false;
	}
}

bool route_cache_is_outdated_by(struct nlmsghdr *event)
{
	bool concerns = false;

	if (event->nlmsg_type == RTM_NEWROUTE ||
	    event->nlmsg_type == RTM_DELROUTE)
		route_event_visit(event, note_route, &concerns);
	else
		for_each_item(route, cache.routes)
			concerns |= may_remove(event, route);
	return concerns;
}

void route_cache_invalidate(void)
{
	cache.is_current = false;
}
