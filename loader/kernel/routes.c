// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/routes.h"

#include <netlink/route/route.h>

#include "util/report.h"

struct walk {
	route_visitor *visit;
	void *context;
	struct route route;
};

DEFINE_CLEANUP(free_route, struct rtnl_route, rtnl_route_put)

static __be32 ipv4_of(struct nl_addr *address)
{
	__be32 addr = 0;

	if (address && nl_addr_get_len(address) == sizeof(addr))
		memcpy(&addr, nl_addr_get_binary_addr(address), sizeof(addr));
	return addr;
}

static void visit_next_hop(struct rtnl_nexthop *hop, void *context)
{
	struct walk *walk = context;

	walk->route.ifindex = (uint32_t)rtnl_route_nh_get_ifindex(hop);
	walk->route.gateway = ipv4_of(rtnl_route_nh_get_gateway(hop));
	walk->visit(&walk->route, walk->context);
}

static int visit_message(struct nl_msg *message, void *context)
{
	struct rtnl_route *route CLEANUP(free_route) = NULL;
	struct walk *walk = context;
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
	rtnl_route_foreach_nexthop(route, visit_next_hop, walk);
	return NL_OK;
}

static int walk_family(uint8_t family, route_visitor *visit, void *context)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);
	const struct rtmsg header = { .rtm_family = family };
	struct nl_msg *request AUTO_MESSAGE = netlink_request(
		RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header));
	struct walk walk = { .visit = visit, .context = context };
	const int result = netlink_ask(socket, request, visit_message, &walk);

	/* A change that interrupts the list also brings another look. */
	if (result < 0 && result != -NLE_DUMP_INTR)
		return fail(-EIO, "cannot list the routes: %s",
			    nl_geterror(result));
	return 0;
}

int routes_walk(bool with_ipv6, route_visitor *visit, void *context)
{
	const int error = walk_family(AF_INET, visit, context);

	return error || !with_ipv6 ? error
				   : walk_family(AF_INET6, visit, context);
}

static void note_gateway(const struct route *route, void *context)
{
	struct route *best = context;

	if (route->ifindex == best->ifindex && !route->length &&
	    route->gateway && (!best->gateway || route->metric < best->metric))
		*best = *route;
}

__be32 routes_gateway(uint32_t ifindex)
{
	struct route best = { .ifindex = ifindex };

	routes_walk(false, note_gateway, &best);
	return best.gateway;
}

static int take_interface(struct nl_msg *message, void *ifindex)
{
	*(uint32_t *)ifindex = attribute_value(nlmsg_find_attr(
		nlmsg_hdr(message), sizeof(struct rtmsg), RTA_OIF));
	return NL_OK;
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
		netlink_ask(socket, request, take_interface, &ifindex);
	return ifindex;
}

/* Only a default route covers 240/4. */
uint32_t routes_uplink(void)
{
	return routes_interface_to(htonl(0xf0000001));
}

static void note_news(const struct route *route, void *context)
{
	struct route_news *news = context;

	news->mtu |= route->mtu != 0;
	news->gateway |= !route->length && !route->ipv6;
}

struct route_news route_events_read(struct nl_sock *socket)
{
	struct route_news news = {};
	struct walk walk = { .visit = note_news, .context = &news };

	if (!netlink_read_events(socket, visit_message, &walk))
		news.mtu = news.gateway = true;
	return news;
}
