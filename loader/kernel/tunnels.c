// SPDX-License-Identifier: GPL-2.0-only
/* Reading a tunnel's route, and the FOU ports. */
#include "kernel/tunnels.h"

#include <netinet/in.h>

#include <linux/fou.h>
#include <linux/genetlink.h>

static int take_route(struct nl_msg *message, void *ctx)
{
	const struct rtmsg *header = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *field[RTA_MAX + 1];
	struct gre *gre = ctx;

	if (!nlmsg_parse(nlmsg_hdr(message), sizeof(*header), field, RTA_MAX,
			 NULL) &&
	    header->rtm_type == RTN_UNICAST) {
		gre->underlay = attribute_value(field[RTA_OIF]);
		gre->source = gre->local ?: attribute_value(field[RTA_PREFSRC]);
	}
	return NL_OK;
}

void gre_find_route(struct gre *gre, struct nl_sock *socket)
{
	const struct rtmsg header = { .rtm_family = AF_INET };
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_GETROUTE, 0, &header, sizeof(header));

	gre->underlay = gre->source = 0;
	if (request && !nla_put_u32(request, RTA_DST, gre->remote) &&
	    !nla_put_u32(request, RTA_SRC, gre->local) &&
	    !nla_put_u32(request, RTA_OIF, gre->bound))
		netlink_ask(socket, request, take_route, gre);
}

/* One that is tied to an address, a peer or a device is left to the kernel. */
static int take_fou_port(struct nl_msg *message, void *ctx)
{
	struct nlattr *field[FOU_ATTR_MAX + 1];
	__be16 *ports = ctx;
	size_t used = 0;

	while (used < MAX_FOU_PORTS && ports[used])
		used++;
	if (used < MAX_FOU_PORTS &&
	    !nlmsg_parse(nlmsg_hdr(message), GENL_HDRLEN, field, FOU_ATTR_MAX,
			 NULL) &&
	    attribute_value(field[FOU_ATTR_AF]) == AF_INET &&
	    attribute_value(field[FOU_ATTR_TYPE]) == FOU_ENCAP_DIRECT &&
	    attribute_value(field[FOU_ATTR_IPPROTO]) == IPPROTO_GRE &&
	    !(attribute_value(field[FOU_ATTR_LOCAL_V4]) |
	      attribute_value(field[FOU_ATTR_PEER_V4]) |
	      attribute_value(field[FOU_ATTR_IFINDEX])))
		ports[used] = (__be16)attribute_value(field[FOU_ATTR_PORT]);
	return NL_OK;
}

void fou_read_ports(__be16 ports[MAX_FOU_PORTS])
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_GENERIC);
	struct nl_msg *request AUTO_MESSAGE = netlink_generic_request(
		socket, FOU_GENL_NAME, FOU_CMD_GET, NLM_F_DUMP);

	memset(ports, 0, MAX_FOU_PORTS * sizeof(*ports));
	netlink_ask(socket, request, take_fou_port, ports);
}
