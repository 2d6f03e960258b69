// SPDX-License-Identifier: GPL-2.0-only
/* Waiting for netlink notifications. */
#include "kernel/listener.h"

#include <poll.h>
#include <sys/socket.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <zlib.h>

#include "kernel/clsact.h"
#include "kernel/driver.h"
#include "kernel/netfilter.h"
#include "kernel/pppoe.h"
#include "kernel/route_cache.h"
#include "kernel/tunnels.h"
#include "util/report.h"

/* A lost route event costs a listing of all routes. This holds about 2,000. */
#define ROUTE_BUFFER_SIZE (1 << 20)

static bool join(struct nl_sock **socket, int protocol, int group)
{
	if (!*socket)
		*socket = netlink_connect(protocol);
	return *socket && !nl_socket_add_membership(*socket, group);
}

int listener_open(struct listener *listener, bool bridges)
{
	static const int link_groups[] = {
		RTNLGRP_LINK,	      RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_NETCONF,
		RTNLGRP_IPV6_NETCONF, RTNLGRP_BRVLAN,
	};
	static const int rule_groups[] = { RTNLGRP_IPV4_RULE, RTNLGRP_IPV6_RULE,
					   RTNLGRP_NEXTHOP };
	struct nl_sock **sockets = listener->sockets;
	const int driver_group = driver_event_group();
	bool joined =
		join(&sockets[ROUTE_EVENTS], NETLINK_ROUTE,
		     RTNLGRP_IPV4_ROUTE) &&
		join(&sockets[ROUTE_EVENTS], NETLINK_ROUTE,
		     RTNLGRP_IPV6_ROUTE) &&
		join(&sockets[TC_EVENTS], NETLINK_ROUTE, RTNLGRP_TC) &&
		join(&sockets[NEIGHBOUR_EVENTS], NETLINK_ROUTE, RTNLGRP_NEIGH);

	for (size_t i = 0; i < ARRAY_SIZE(link_groups); i++)
		joined &= join(&sockets[LINK_EVENTS], NETLINK_ROUTE,
			       link_groups[i]);
	if (driver_group > 0)
		joined &= join(&sockets[DRIVER_EVENTS], NETLINK_GENERIC,
			       driver_group);
	for (size_t i = 0; i < ARRAY_SIZE(rule_groups); i++)
		joined &= join(&sockets[RULE_EVENTS], NETLINK_ROUTE,
			       rule_groups[i]);
	listener->bridges = bridges;
	/* A kernel may have no IPsec. */
	join(&sockets[IPSEC_EVENTS], NETLINK_XFRM, XFRMNLGRP_POLICY);
	if (!joined)
		return fail(-EIO, "cannot listen for network changes");
	setsockopt(nl_socket_get_fd(sockets[ROUTE_EVENTS]), SOL_SOCKET,
		   SO_RCVBUFFORCE, &(int){ ROUTE_BUFFER_SIZE }, sizeof(int));
	route_cache_invalidate();
	return 0;
}

bool listener_join_nftables(struct listener *listener)
{
	struct nl_sock **socket = &listener->sockets[RULESET_EVENTS];

	return !*socket && nftables_is_loaded() &&
	       join(socket, NETLINK_NETFILTER, NFNLGRP_NFTABLES);
}

void listener_close(struct listener *listener)
{
	for (int i = 0; i < EVENT_SOCKETS; i++)
		free_socket(&listener->sockets[i]);
	*listener = (struct listener){};
}

static bool drain(const struct pollfd *events)
{
	char byte;

	while (events->revents &&
	       (recv(events->fd, &byte, 1, MSG_DONTWAIT) >= 0 ||
		errno == ENOBUFS))
		;
	return events->revents;
}

static int find_displacement(struct nl_msg *message, void *found)
{
	*(bool *)found |= clsact_event_displaces(nlmsg_hdr(message));
	return NL_OK;
}

struct neighbour_events {
	struct listener *listener;
	struct changes *changes;
};

static uint32_t digest_attribute(uint32_t digest, struct nlmsghdr *header,
				 int type)
{
	const struct nlattr *value =
		nlmsg_find_attr(header, sizeof(struct ndmsg), type);

	return value ? (uint32_t)crc32_z(digest, nla_data(value),
					 (size_t)nla_len(value))
		     : digest;
}

/* Most events only tell that a neighbour has gone stale, or is reachable again. */
static int note_neighbour(struct nl_msg *message, void *ctx)
{
	const struct neighbour_events *events = ctx;
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct ndmsg *neighbour = nlmsg_data(header);
	const uint32_t name = digest_attribute((uint32_t)neighbour->ndm_ifindex,
					       header, NDA_DST);
	const uint32_t digest =
		digest_attribute(name + header->nlmsg_type, header, NDA_LLADDR);
	uint32_t *last = &events->listener->neighbours[name % NEIGHBOUR_SLOTS];

	if (neighbour->ndm_family == AF_BRIDGE) {
		events->changes->links |= events->listener->bridges;
	} else {
		events->changes->nexthops |= *last != digest;
		*last = digest;
	}
	return NL_OK;
}

static void read_neighbours(struct listener *listener, struct changes *changes)
{
	if (netlink_read_events(
		    listener->sockets[NEIGHBOUR_EVENTS], note_neighbour,
		    &(struct neighbour_events){ listener, changes }))
		return;
	memset(listener->neighbours, 0, sizeof(listener->neighbours));
	changes->links |= listener->bridges;
	changes->nexthops = true;
}

/* Reads the events that wait. One that was lost counts as found. */
static bool events_include(struct nl_sock *socket, nl_recvmsg_msg_cb_t find)
{
	bool found = false;

	return !netlink_read_events(socket, find, &found) || found;
}

static int find_route_change(struct nl_msg *message, void *found)
{
	*(bool *)found |= route_cache_is_outdated_by(nlmsg_hdr(message));
	return NL_OK;
}

/* Returns whether there were any events. */
static bool read_for_routes(struct nl_sock *socket, const struct pollfd *events,
			    struct changes *changes)
{
	if (events->revents && events_include(socket, find_route_change)) {
		route_cache_invalidate();
		changes->links = true;
	}
	return events->revents;
}

struct changes listener_wait(struct listener *listener, int wake_fd,
			     int timeout_ms)
{
	struct nl_sock *const *sockets = listener->sockets;
	struct pollfd events[EVENT_SOCKETS + 1];
	struct changes changes = {};

	for (int i = 0; i < EVENT_SOCKETS; i++)
		events[i] = (struct pollfd){
			.fd = sockets[i] ? nl_socket_get_fd(sockets[i]) : -1,
			.events = POLLIN,
		};
	events[EVENT_SOCKETS] =
		(struct pollfd){ .fd = wake_fd, .events = POLLIN };
	if (poll(events, ARRAY_SIZE(events), timeout_ms) <= 0)
		return changes;
	changes.woken = events[EVENT_SOCKETS].revents;
	changes.ruleset = events[RULESET_EVENTS].revents;
	changes.links = read_for_routes(sockets[LINK_EVENTS],
					&events[LINK_EVENTS], &changes);
	changes.links |= drain(&events[DRIVER_EVENTS]);
	changes.links |= drain(&events[IPSEC_EVENTS]);
	if (events[TC_EVENTS].revents) {
		changes.links = true;
		changes.displaced =
			events_include(sockets[TC_EVENTS], find_displacement);
	}
	if (events[NEIGHBOUR_EVENTS].revents)
		read_neighbours(listener, &changes);
	changes.routes = read_for_routes(sockets[ROUTE_EVENTS],
					 &events[ROUTE_EVENTS], &changes);
	changes.nexthops |= read_for_routes(sockets[RULE_EVENTS],
					    &events[RULE_EVENTS], &changes);
	changes.nexthops |= changes.routes || changes.links;
	return changes;
}

uint32_t silent_state_digest(bool with_fou)
{
	__be16 ports[MAX_FOU_PORTS] = {};

	if (with_fou)
		fou_read_ports(ports);
	return (uint32_t)crc32_z(pppoe_digest(), (Bytef *)ports, sizeof(ports));
}
