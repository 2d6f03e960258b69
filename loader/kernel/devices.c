// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading interfaces. libnl's link objects lack FOU and a bridge's VLAN
 * filtering, and would take a board 10 MB for a few thousand tunnels.
 */
#include "kernel/devices.h"

#include <netinet/in.h>

#include <linux/if.h>
#include <linux/if_bridge.h>
#include <linux/if_link.h>
#include <linux/if_tunnel.h>
#include <linux/if_arp.h>

#define VLAN_PRIORITY_SHIFT 13

/* Points `table` at what is in `nest`, if there is one. */
#define UNPACK(table, nest)                                                  \
	((nest) ? nla_parse_nested(table, ARRAY_SIZE(table) - 1, nest, NULL) \
		: 0)

struct reading {
	struct device_list *devices;
	bool out_of_memory;
};

static enum device_kind kind_named(struct nlattr *name)
{
	static const struct {
		const char *name;
		enum device_kind kind;
	} kinds[] = {
		{ "veth", KIND_VETH },	   { "bridge", KIND_BRIDGE },
		{ "vlan", KIND_VLAN },	   { "ppp", KIND_PPP },
		{ "gre", KIND_GRE },	   { "tun", KIND_TUN },
		{ "wireguard", KIND_TUN }, { "ifb", KIND_IFB },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(kinds); i++)
		if (nla_strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return name ? KIND_OTHER : KIND_HARDWARE;
}

static bool is_foreign_protocol(const struct nlattr *protocol)
{
	return protocol && attribute_value(protocol) != htons(ETH_P_8021Q);
}

/* An offloaded packet has priority 0. */
static void read_vlan(struct device *dev, struct nlattr *data)
{
	struct nlattr *field[IFLA_VLAN_MAX + 1] = {}, *entry;
	int left;

	UNPACK(field, data);
	dev->vlan = (uint16_t)attribute_value(field[IFLA_VLAN_ID]);
	dev->foreign_vlans =
		!dev->vlan || is_foreign_protocol(field[IFLA_VLAN_PROTOCOL]);
	if (!field[IFLA_VLAN_EGRESS_QOS])
		return;
	nla_for_each_nested(entry, field[IFLA_VLAN_EGRESS_QOS], left) {
		const struct ifla_vlan_qos_mapping *mapping = nla_data(entry);

		if (!mapping->from)
			dev->vlan |=
				(uint16_t)(mapping->to << VLAN_PRIORITY_SHIFT);
	}
}

static void read_bridge(struct device *dev, struct nlattr *data)
{
	struct nlattr *field[IFLA_BR_MAX + 1] = {};

	UNPACK(field, data);
	dev->filters_vlans = attribute_value(field[IFLA_BR_VLAN_FILTERING]);
	dev->foreign_vlans = dev->filters_vlans &&
			     is_foreign_protocol(field[IFLA_BR_VLAN_PROTOCOL]);
}

static void read_bridge_port(struct device *dev, struct nlattr *data)
{
	struct nlattr *field[IFLA_BRPORT_MAX + 1] = {};

	UNPACK(field, data);
	dev->blocked = attribute_value(field[IFLA_BRPORT_STATE]) !=
		       BR_STATE_FORWARDING;
}

static void read_gre(struct gre *gre, struct nlattr *data)
{
	struct nlattr *field[IFLA_GRE_MAX + 1] = {};
	uint32_t encapsulation;

	UNPACK(field, data);
	*gre = (struct gre){
		.local = attribute_value(field[IFLA_GRE_LOCAL]),
		.remote = attribute_value(field[IFLA_GRE_REMOTE]),
		.in_key = attribute_value(field[IFLA_GRE_IKEY]),
		.out_key = attribute_value(field[IFLA_GRE_OKEY]),
		.in_flags = (__be16)attribute_value(field[IFLA_GRE_IFLAGS]),
		.out_flags = (__be16)attribute_value(field[IFLA_GRE_OFLAGS]),
		.bound = attribute_value(field[IFLA_GRE_LINK]),
		.ttl = (uint8_t)attribute_value(field[IFLA_GRE_TTL]),
		.tos = (uint8_t)attribute_value(field[IFLA_GRE_TOS]),
		.discovers_mtu = attribute_value(field[IFLA_GRE_PMTUDISC]),
		.ignores_df = attribute_value(field[IFLA_GRE_IGNORE_DF]),
	};
	encapsulation = attribute_value(field[IFLA_GRE_ENCAP_TYPE]);
	if (encapsulation == TUNNEL_ENCAP_FOU) {
		gre->sport =
			(__be16)attribute_value(field[IFLA_GRE_ENCAP_SPORT]);
		gre->dport =
			(__be16)attribute_value(field[IFLA_GRE_ENCAP_DPORT]);
	}
	gre->unusual =
		(gre->in_flags | gre->out_flags) & ~GRE_KEY ||
		attribute_value(field[IFLA_GRE_FWMARK]) ||
		(encapsulation &&
		 (!gre->dport || attribute_value(field[IFLA_GRE_ENCAP_FLAGS]) &
					 TUNNEL_ENCAP_FLAG_CSUM));
}

static void read_kind(struct device *dev, struct nlattr *info)
{
	struct nlattr *field[IFLA_INFO_MAX + 1] = {};

	UNPACK(field, info);
	dev->kind = kind_named(field[IFLA_INFO_KIND]);
	if (dev->kind == KIND_VLAN)
		read_vlan(dev, field[IFLA_INFO_DATA]);
	else if (dev->kind == KIND_BRIDGE)
		read_bridge(dev, field[IFLA_INFO_DATA]);
	else if (dev->kind == KIND_GRE)
		read_gre(&dev->gre, field[IFLA_INFO_DATA]);
	if (kind_named(field[IFLA_INFO_SLAVE_KIND]) == KIND_BRIDGE)
		read_bridge_port(dev, field[IFLA_INFO_SLAVE_DATA]);
}

static void read_device(struct device *dev, struct nlmsghdr *message)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	struct nlattr *field[IFLA_MAX + 1] = {}, *xdp[IFLA_XDP_MAX + 1] = {};

	nlmsg_parse(message, sizeof(*header), field, IFLA_MAX, NULL);
	dev->ifindex = (uint32_t)header->ifi_index;
	dev->arp_type = header->ifi_type;
	dev->up = header->ifi_flags & IFF_UP;
	dev->has_carrier = header->ifi_flags & IFF_LOWER_UP;
	dev->master = attribute_value(field[IFLA_MASTER]);
	if (field[IFLA_IFNAME])
		SET_TEXT(dev->name, nla_get_string(field[IFLA_IFNAME]));
	if (field[IFLA_ADDRESS] && device_is_ethernet(dev))
		nla_memcpy(dev->mac, field[IFLA_ADDRESS], ETH_ALEN);
	UNPACK(xdp, field[IFLA_XDP]);
	dev->has_xdp = attribute_value(xdp[IFLA_XDP_ATTACHED]);
	dev->xdp_id = attribute_value(xdp[IFLA_XDP_PROG_ID]);

	read_kind(dev, field[IFLA_LINKINFO]);
	/* Its lower device is in another namespace. */
	if (field[IFLA_LINK_NETNSID])
		dev->gre.unusual = true;
	else if (dev->kind == KIND_VLAN)
		dev->lower = attribute_value(field[IFLA_LINK]);
}

static int take_device(struct nl_msg *message, void *ctx)
{
	struct reading *reading = ctx;
	struct device *dev = VECTOR_ADD(*reading->devices);

	if (dev)
		read_device(dev, nlmsg_hdr(message));
	reading->out_of_memory |= !dev;
	return NL_OK;
}

int devices_read(struct device_list *devices, struct nl_sock *socket)
{
	const struct ifinfomsg header = {};
	struct nl_msg *request AUTO_MESSAGE = netlink_request(
		RTM_GETLINK, NLM_F_DUMP, &header, sizeof(header));
	struct reading reading = { .devices = devices };
	int error;

	if (!request ||
	    nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS))
		return -NLE_NOMEM;
	error = netlink_ask(socket, request, take_device, &reading);
	return reading.out_of_memory ? -NLE_NOMEM : error;
}

static int take_tx_stats(struct nl_msg *message, void *ctx)
{
	struct rtnl_link_stats64 stats = {};

	nla_memcpy(&stats,
		   nlmsg_find_attr(nlmsg_hdr(message),
				   sizeof(struct if_stats_msg),
				   IFLA_STATS_LINK_64),
		   sizeof(stats));
	*(struct tx_stats *)ctx =
		(struct tx_stats){ stats.tx_packets, stats.tx_dropped };
	return NL_OK;
}

struct tx_stats device_tx_stats(const struct device *dev,
				struct nl_sock *socket)
{
	const struct if_stats_msg header = {
		.ifindex = dev->ifindex,
		.filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64),
	};
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(RTM_GETSTATS, 0, &header, sizeof(header));
	struct tx_stats sent = {};

	netlink_ask(socket, request, take_tx_stats, &sent);
	return sent;
}

bool device_is_ethernet(const struct device *dev)
{
	return dev->arp_type == ARPHRD_ETHER;
}
