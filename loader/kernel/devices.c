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

static enum device_kind kind_named(struct nlattr *name)
{
	static const struct {
		const char *name;
		enum device_kind kind;
	} kinds[] = {
		{ "veth", KIND_VETH },	     { "bridge", KIND_BRIDGE },
		{ "vlan", KIND_VLAN },	     { "ppp", KIND_PPP },
		{ "gre", KIND_GRE },	     { "tun", KIND_TUN },
		{ "wireguard", KIND_TUN },   { "ifb", KIND_IFB },
		{ "macvlan", KIND_MACVLAN }, { "xfrm", KIND_XFRM },
		{ "vrf", KIND_VRF },	     { "bond", KIND_BOND },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(kinds); i++)
		if (nla_strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return name ? KIND_OTHER : KIND_HARDWARE;
}

static bool is_not_8021q(const struct nlattr *data, int type)
{
	const struct nlattr *protocol = nested_attribute(data, type);

	return protocol && attribute_value(protocol) != htons(ETH_P_8021Q);
}

/* An offloaded packet has priority 0. */
static void read_vlan(struct device *dev, const struct nlattr *data)
{
	const struct nlattr *qos = nested_attribute(data, IFLA_VLAN_EGRESS_QOS);
	struct nlattr *entry;
	int left;

	dev->vlan = (uint16_t)nested_value(data, IFLA_VLAN_ID);
	dev->foreign_vlans =
		!dev->vlan || is_not_8021q(data, IFLA_VLAN_PROTOCOL);
	if (!qos)
		return;
	nla_for_each_nested(entry, qos, left) {
		const struct ifla_vlan_qos_mapping *mapping = nla_data(entry);

		if (!mapping->from)
			dev->vlan |=
				(uint16_t)(mapping->to << VLAN_PRIORITY_SHIFT);
	}
}

static void read_bridge(struct device *dev, const struct nlattr *data)
{
	dev->filters_vlans = nested_value(data, IFLA_BR_VLAN_FILTERING);
	dev->foreign_vlans =
		dev->filters_vlans && is_not_8021q(data, IFLA_BR_VLAN_PROTOCOL);
}

static void read_gre(struct gre *gre, const struct nlattr *data)
{
	const uint32_t encap = nested_value(data, IFLA_GRE_ENCAP_TYPE);
	const uint32_t encap_flags = nested_value(data, IFLA_GRE_ENCAP_FLAGS);

	*gre = (struct gre){
		.local = nested_value(data, IFLA_GRE_LOCAL),
		.remote = nested_value(data, IFLA_GRE_REMOTE),
		.in_key = nested_value(data, IFLA_GRE_IKEY),
		.out_key = nested_value(data, IFLA_GRE_OKEY),
		.in_flags = (__be16)nested_value(data, IFLA_GRE_IFLAGS),
		.out_flags = (__be16)nested_value(data, IFLA_GRE_OFLAGS),
		.bound = nested_value(data, IFLA_GRE_LINK),
		.ttl = (uint8_t)nested_value(data, IFLA_GRE_TTL),
		.tos = (uint8_t)nested_value(data, IFLA_GRE_TOS),
		.discovers_mtu = nested_value(data, IFLA_GRE_PMTUDISC),
		.ignores_df = nested_value(data, IFLA_GRE_IGNORE_DF),
	};
	if (encap == TUNNEL_ENCAP_FOU) {
		gre->sport = (__be16)nested_value(data, IFLA_GRE_ENCAP_SPORT);
		gre->dport = (__be16)nested_value(data, IFLA_GRE_ENCAP_DPORT);
	}
	gre->unusual = (gre->in_flags | gre->out_flags) & ~GRE_KEY ||
		       nested_value(data, IFLA_GRE_FWMARK) ||
		       (encap &&
			(!gre->dport || encap_flags & TUNNEL_ENCAP_FLAG_CSUM));
}

static void read_kind(struct device *dev, const struct nlattr *info)
{
	const struct nlattr *data = nested_attribute(info, IFLA_INFO_DATA);
	const struct nlattr *port =
		nested_attribute(info, IFLA_INFO_SLAVE_DATA);

	dev->kind = kind_named(nested_attribute(info, IFLA_INFO_KIND));
	if (dev->kind == KIND_VLAN)
		read_vlan(dev, data);
	else if (dev->kind == KIND_BRIDGE)
		read_bridge(dev, data);
	else if (dev->kind == KIND_GRE)
		read_gre(&dev->gre, data);
	if (kind_named(nested_attribute(info, IFLA_INFO_SLAVE_KIND)) ==
	    KIND_BRIDGE)
		dev->blocked = nested_value(port, IFLA_BRPORT_STATE) !=
			       BR_STATE_FORWARDING;
}

static void read_device(struct device *dev, struct nlmsghdr *message)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	struct nlattr *field[IFLA_MAX + 1] = {};

	nlmsg_parse(message, sizeof(*header), field, IFLA_MAX, NULL);
	dev->ifindex = (uint32_t)header->ifi_index;
	dev->arp_type = header->ifi_type;
	dev->up = header->ifi_flags & IFF_UP;
	dev->has_carrier = header->ifi_flags & IFF_LOWER_UP;
	dev->no_arp = header->ifi_flags & IFF_NOARP;
	dev->master = attribute_value(field[IFLA_MASTER]);
	dev->mtu = attribute_value(field[IFLA_MTU]);
	if (field[IFLA_IFNAME])
		SET_TEXT(dev->name, nla_get_string(field[IFLA_IFNAME]));
	if (field[IFLA_ADDRESS] && device_is_ethernet(dev))
		nla_memcpy(dev->mac, field[IFLA_ADDRESS], ETH_ALEN);
	dev->has_xdp = nested_value(field[IFLA_XDP], IFLA_XDP_ATTACHED);
	dev->xdp_id = nested_value(field[IFLA_XDP], IFLA_XDP_PROG_ID);

	read_kind(dev, field[IFLA_LINKINFO]);
	/* Its lower device is in another namespace. */
	if (field[IFLA_LINK_NETNSID])
		dev->gre.unusual = true;
	else if (dev->kind == KIND_VLAN)
		dev->lower = attribute_value(field[IFLA_LINK]);
	else if (dev->kind == KIND_MACVLAN)
		dev->parent = attribute_value(field[IFLA_LINK]);
}

static int take_device(struct nl_msg *message, void *devices)
{
	struct device *dev = VECTOR_ADD(*(struct device_list *)devices);

	if (!dev)
		return -NLE_NOMEM;
	read_device(dev, nlmsg_hdr(message));
	return NL_OK;
}

int devices_read(struct device_list *devices, struct nl_sock *socket)
{
	const struct ifinfomsg header = {};
	struct nl_msg *request AUTO_MESSAGE = netlink_request(
		RTM_GETLINK, NLM_F_DUMP, &header, sizeof(header));

	if (!request ||
	    nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS))
		return -NLE_NOMEM;
	return netlink_ask(socket, request, take_device, devices);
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
	struct rtnl_link_stats64 stats = {};

	netlink_fetch(socket, request, sizeof(header), IFLA_STATS_LINK_64,
		      &stats, sizeof(stats));
	return (struct tx_stats){ stats.tx_packets, stats.tx_dropped };
}

bool device_is_other_tunnel(const struct device *dev)
{
	return dev->kind == KIND_XFRM ||
	       (dev->kind == KIND_OTHER && !device_is_ethernet(dev));
}

bool device_is_ethernet(const struct device *dev)
{
	return dev->arp_type == ARPHRD_ETHER;
}
