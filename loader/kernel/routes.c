// SPDX-License-Identifier: GPL-2.0-only
/* Listing and looking up routes over netlink. */
#include "kernel/routes.h"

#include <netlink/route/route.h>

struct walk {
	route_visitor *visit;
	void *ctx;
	struct route route;
};

DEFINE_CLEANUP(free_route, struct rtnl_route, rtnl_route_put)

static void visit_nexthop(struct rtnl_nexthop *nexthop, void *ctx)
{
	struct walk *walk = ctx;

	walk->route.ifindex = (uint32_t)rtnl_route_nh_get_ifindex(nexthop);
	walk->route.gateway = netlink_ipv4(rtnl_route_nh_get_gateway(nexthop));
	walk->visit(&walk->route, walk->ctx);
}

static int visit_message(struct nl_msg *message, void *ctx)
{
	struct rtnl_route *route CLEANUP(free_route) = NULL;
	struct walk *walk = ctx;
	struct nl_addr *to;

	if (rtnl_route_parse(nlmsg_hdr(message), &route) ||
	    rtnl_route_get_type(route) != RTN_UNICAST ||
	    rtnl_route_get_flags(route) & RTM_F_CLONED)
		return NL_OK;
	to = rtnl_route_get_dst(route);
	walk->route = (struct route){
		.ipv6 = rtnl_route_get_family(route) == AF_INET6,
		.length = nl_addr_get_prefixlen(to),
		.metric = rtnl_route_get_priority(route),
	};
	if (nl_addr_get_len(to) <= sizeof(walk->route.addr))
		memcpy(&walk->route.addr, nl_addr_get_binary_addr(to),
		       nl_addr_get_len(to));
	rtnl_route_get_metric(route, RTAX_MTU, &walk->route.mtu);
	rtnl_route_foreach_nexthop(route, visit_nexthop, walk);
	return NL_OK;
}

int routes_walk(bool with_ipv6, route_visitor *visit, void *ctx)
{
	struct walk walk = { .visit = visit, .ctx = ctx };
	struct rtmsg header = { .rtm_family = AF_INET };
	const int error = netlink_dump("list the routes", RTM_GETROUTE, &header,
				       sizeof(header), visit_message, &walk);

	if (error || !with_ipv6)
		return error;
	header.rtm_family = AF_INET6;
	return netlink_dump("list the routes", RTM_GETROUTE, &header,
			    sizeof(header), visit_message, &walk);
}

static void keep_best_gateway(const struct route *route, void *ctx)
{
	struct route *best = ctx;

	if (route->ifindex == best->ifindex && !route->length &&
	    route->gateway && (!best->gateway || route->metric < best->metric))
		*best = *route;
}

__be32 routes_gateway(uint32_t ifindex)
{
	struct route best = { .ifindex = ifindex };

	routes_walk(false, keep_best_gateway, &best);
	return best.gateway;
}

uint32_t routes_interface_to(__be32 addr)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	const struct rtmsg header = { .rtm_family = AF_INET,
				      .rtm_dst_len = 32 };
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_GETROUTE, 0, &header, sizeof(header));
	uint32_t ifindex = 0;

	if (request && !nla_put_u32(request, RTA_DST, addr))
		netlink_fetch(socket, request, sizeof(header), RTA_OIF,
			      &ifindex, sizeof(ifindex));
	return ifindex;
}

/* Only a default route covers 240/4. */
uint32_t routes_uplink(void)
{
	return routes_interface_to(htonl(0xf0000001));
}

static void record_change(const struct route *route, void *ctx)
{
	struct route_changes *changes = ctx;

	changes->mtu |= route->mtu != 0;
	changes->gateway |= !route->length && !route->ipv6;
}

struct route_changes route_events_read(struct nl_sock *socket)
{
	struct route_changes changes = {};
	struct walk walk = { .visit = record_change, .ctx = &changes };

	if (!netlink_read_events(socket, visit_message, &walk))
		changes.mtu = changes.gateway = true;
	return changes;
}
