// SPDX-License-Identifier: GPL-2.0-only
/* Waiting for netlink notifications. */
#include "kernel/listener.h"

#include <poll.h>
#include <sys/socket.h>

#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <zlib.h>

#include "kernel/driver.h"
#include "kernel/pppoe.h"
#include "kernel/routes.h"
#include "kernel/tunnels.h"
#include "util/report.h"

static bool join(struct nl_sock **socket, int protocol, int group)
{
	if (!*socket)
		*socket = netlink_connect(protocol);
	return *socket && !nl_socket_add_membership(*socket, group);
}

int listener_open(struct listener *listener, bool bridges, bool ipsec)
{
	static const int link_groups[] = {
		RTNLGRP_LINK,	      RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_NETCONF,
		RTNLGRP_IPV6_NETCONF, RTNLGRP_BRVLAN,
	};
	struct nl_sock **sockets = listener->sockets;
	const int driver_group = driver_event_group();
	bool joined = join(&sockets[ROUTE_EVENTS], NETLINK_ROUTE,
			   RTNLGRP_IPV4_ROUTE) &&
		      join(&sockets[ROUTE_EVENTS], NETLINK_ROUTE,
			   RTNLGRP_IPV6_ROUTE) &&
		      join(&sockets[TC_EVENTS], NETLINK_ROUTE, RTNLGRP_TC);

	for (size_t i = 0; i < ARRAY_SIZE(link_groups); i++)
		joined &= join(&sockets[LINK_EVENTS], NETLINK_ROUTE,
			       link_groups[i]);
	if (driver_group > 0)
		joined &= join(&sockets[DRIVER_EVENTS], NETLINK_GENERIC,
			       driver_group);
	if (bridges)
		joined &= join(&sockets[NEIGHBOUR_EVENTS], NETLINK_ROUTE,
			       RTNLGRP_NEIGH);
	/* A kernel may have no IPsec. */
	if (ipsec)
		join(&sockets[IPSEC_EVENTS], NETLINK_XFRM, XFRMNLGRP_POLICY);
	return joined ? 0 : fail(-EIO, "cannot listen for network changes");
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

static int find_tc_deletion(struct nl_msg *message, void *found)
{
	const int type = nlmsg_hdr(message)->nlmsg_type;

	*(bool *)found |= type == RTM_DELTFILTER || type == RTM_DELQDISC;
	return NL_OK;
}

static int find_fdb_change(struct nl_msg *message, void *found)
{
	const struct ndmsg *header = nlmsg_data(nlmsg_hdr(message));

	*(bool *)found |= header->ndm_family == AF_BRIDGE;
	return NL_OK;
}

/* Reads the events that wait. One that was lost counts as found. */
static bool events_include(struct nl_sock *socket, nl_recvmsg_msg_cb_t find)
{
	bool found = false;

	return !netlink_read_events(socket, find, &found) || found;
}

struct changes listener_wait(const struct listener *listener, int wake_fd,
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
	changes.links = drain(&events[LINK_EVENTS]);
	changes.links |= drain(&events[DRIVER_EVENTS]);
	changes.links |= drain(&events[IPSEC_EVENTS]);
	if (events[TC_EVENTS].revents) {
		changes.links = true;
		changes.lost_filters =
			events_include(sockets[TC_EVENTS], find_tc_deletion);
	}
	if (events[NEIGHBOUR_EVENTS].revents)
		changes.links |= events_include(sockets[NEIGHBOUR_EVENTS],
						find_fdb_change);
	changes.routes = events[ROUTE_EVENTS].revents;
	if (changes.routes) {
		const struct route_changes routes =
			route_events_read(sockets[ROUTE_EVENTS]);

		changes.route_mtus = routes.mtu;
		/* The gateway decides which of a WAN's addresses is used. */
		changes.links |= routes.gateway;
	}
	return changes;
}

uint32_t silent_state_digest(bool with_fou)
{
	__be16 ports[MAX_FOU_PORTS] = {};

	if (with_fou)
		fou_read_ports(ports);
	return (uint32_t)crc32_z(pppoe_digest(), (Bytef *)ports, sizeof(ports));
}
