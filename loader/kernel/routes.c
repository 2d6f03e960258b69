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

static int take_answer(struct nl_msg *message, void *ctx)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct rtmsg *route = nlmsg_data(header);

	*(struct route_answer *)ctx = (struct route_answer){
		.type = route->rtm_type,
		.ifindex = attribute_value(
			nlmsg_find_attr(header, sizeof(*route), RTA_OIF)),
		.gateway = attribute_value(
			nlmsg_find_attr(header, sizeof(*route), RTA_GATEWAY)),
		.via_ipv6 = nlmsg_find_attr(header, sizeof(*route), RTA_VIA),
	};
	return NL_OK;
}

/* libnl's own codes do not tell the causes apart. */
static int take_error(struct sockaddr_nl *peer, struct nlmsgerr *error,
		      void *ctx)
{
	(void)peer;
	((struct route_answer *)ctx)->error = error->error;
	return NL_STOP;
}

static bool put_query(struct nl_msg *request, const struct route_query *query)
{
	if (nla_put_u32(request, RTA_DST, query->to))
		return false;
	if (query->iif && (nla_put_u32(request, RTA_SRC, query->from) ||
			   nla_put_u32(request, RTA_IIF, query->iif) ||
			   nla_put_u32(request, RTA_MARK, query->mark)))
		return false;
	return !query->port ||
	       !(nla_put_u8(request, RTA_IP_PROTO, query->protocol) ||
		 nla_put_u16(request, RTA_DPORT, htons(query->port)));
}

static struct route_answer ask_route(struct nl_sock *socket,
				     const struct route_query *query)
{
	const struct rtmsg header = { .rtm_family = AF_INET,
				      .rtm_dst_len = 32,
				      .rtm_src_len = query->iif ? 32 : 0 };
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_GETROUTE, 0, &header, sizeof(header));
	struct route_answer answer = { .error = -ENOMEM };

	if (!socket || !request || !put_query(request, query))
		return answer;
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, take_error, &answer);
	netlink_ask(socket, request, take_answer, &answer);
	nl_socket_modify_err_cb(socket, NL_CB_DEFAULT, NULL, NULL);
	return answer;
}

struct route_answer routes_lookup(const struct route_query *query)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);

	return ask_route(socket, query);
}

static uint32_t ask_interface(struct nl_sock *socket, __be32 addr)
{
	return ask_route(socket, &(struct route_query){ .to = addr }).ifindex;
}

uint32_t routes_interface_to(__be32 addr)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_ROUTE);

	return ask_interface(socket, addr);
}

uint32_t routes_ask_interface(struct route_asker *asker, __be32 addr)
{
	typeof(*asker->answers) *answer =
		&asker->answers[ntohl(addr) * 0x9e3779b1U >>
				(32 - ROUTE_ASKER_BITS)];

	if (!asker->socket) {
		asker->socket = netlink_connect(NETLINK_ROUTE);
		if (!asker->socket)
			return 0;
		nl_socket_disable_msg_peek(asker->socket);
	}
	if (answer->addr != addr) {
		answer->addr = addr;
		answer->ifindex = ask_interface(asker->socket, addr);
	}
	return answer->ifindex;
}

/* Only a default route covers 240/4. */
uint32_t routes_uplink(void)
{
	return routes_interface_to(htonl(0xf0000001));
}
