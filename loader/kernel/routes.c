// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/routes.h"

#include <netlink/route/route.h>

#include "report.h"

struct walk {
	route_visitor *visit;
	void *context;
	struct route route;
};

DEFINE_CLEANUP(free_route, struct rtnl_route, rtnl_route_put)

static void visit_next_hop(struct rtnl_nexthop *hop, void *context)
{
	struct walk *walk = context;

	walk->route.ifindex = (uint32_t)rtnl_route_nh_get_ifindex(hop);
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
	walk->route = (struct route){ .length = nl_addr_get_prefixlen(to) };
	if (nl_addr_get_len(to) == sizeof(walk->route.addr))
		memcpy(&walk->route.addr, nl_addr_get_binary_addr(to),
		       sizeof(walk->route.addr));
	rtnl_route_get_metric(route, RTAX_MTU, &walk->route.mtu);
	rtnl_route_foreach_nexthop(route, visit_next_hop, walk);
	return NL_OK;
}

int routes_walk(route_visitor *visit, void *context)
{
	struct nl_sock *socket CLEANUP(free_socket) =
		netlink_connect(NETLINK_ROUTE);
	const struct rtmsg header = { .rtm_family = AF_INET };
	struct nl_msg *request CLEANUP(free_message) = netlink_request(
		RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header));
	struct walk walk = { .visit = visit, .context = context };
	const int result = netlink_ask(socket, request, visit_message, &walk);

	/* A change that interrupts the list also brings another look. */
	if (result < 0 && result != -NLE_DUMP_INTR)
		return fail(-EIO, "cannot list the routes: %s",
			    nl_geterror(result));
	return 0;
}

static void note_mtu(const struct route *route, void *context)
{
	*(bool *)context |= route->mtu != 0;
}

bool route_events_touch_mtu(struct nl_sock *socket)
{
	bool touched = false;
	struct walk walk = { .visit = note_mtu, .context = &touched };

	return !netlink_read_events(socket, visit_message, &walk) || touched;
}
