// SPDX-License-Identifier: GPL-2.0-only
/* Listing and looking up routes over netlink. */
#include "kernel/routes.h"

#include <netlink/route/route.h>

struct walk {
	route_visitor *visit;
	void *ctx;
	bool is_event;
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

static struct route describe(struct rtnl_route *route, struct nlmsghdr *header)
{
	const struct nl_addr *to = rtnl_route_get_dst(route);
	struct route described = {
		.ipv6 = rtnl_route_get_family(route) == AF_INET6,
		.length = nl_addr_get_prefixlen(to),
		.source = netlink_ipv4(rtnl_route_get_pref_src(route)),
		.nexthop_id = attribute_value(nlmsg_find_attr(
			header, sizeof(struct rtmsg), RTA_NH_ID)),
		.metric = rtnl_route_get_priority(route),
	};

	if (nl_addr_get_len(to) <= sizeof(described.addr))
		memcpy(&described.addr, nl_addr_get_binary_addr(to),
		       nl_addr_get_len(to));
	rtnl_route_get_metric(route, RTAX_MTU, &described.mtu);
	return described;
}

static void visit_route(struct nlmsghdr *header, struct walk *walk)
{
	struct rtnl_route *route CLEANUP(free_route) = NULL;

	if (rtnl_route_parse(header, &route) ||
	    rtnl_route_get_flags(route) & RTM_F_CLONED)
		return;
	walk->route = describe(route, header);
	if (rtnl_route_get_type(route) == RTN_UNICAST &&
	    rtnl_route_get_nnexthops(route))
		rtnl_route_foreach_nexthop(route, visit_nexthop, walk);
	else if (walk->is_event)
		walk->visit(&walk->route, walk->ctx);
}

static int visit_message(struct nl_msg *message, void *walk)
{
	visit_route(nlmsg_hdr(message), walk);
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

void route_event_visit(struct nlmsghdr *event, route_visitor *visit, void *ctx)
{
	struct walk walk = { .visit = visit, .ctx = ctx, .is_event = true };

	visit_route(event, &walk);
}

bool route_covers(const struct route *wide, const struct route *narrow)
{
	uint32_t bits = wide->length;

	if (wide->ipv6 != narrow->ipv6 || wide->length > narrow->length)
		return false;
	for (size_t i = 0; bits; i++) {
		const uint32_t here = MIN(bits, 32);

		if (ntohl(wide->addr.word[i] ^ narrow->addr.word[i]) >>
		    (32 - here))
			return false;
		bits -= here;
	}
	return true;
}

uint32_t routes_ask_interface(struct nl_sock *socket, __be32 addr)
{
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

uint32_t routes_interface_to(__be32 addr)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);

	return routes_ask_interface(socket, addr);
}

/* Only a default route covers 240/4. */
uint32_t routes_uplink(void)
{
	return routes_interface_to(htonl(0xf0000001));
}
