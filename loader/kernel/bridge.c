// SPDX-License-Identifier: GPL-2.0-only
/* Reading bridges' forwarding databases and VLANs over netlink. */
#include "kernel/bridge.h"

#include <netinet/in.h>

#include <linux/if_bridge.h>
#include <linux/neighbour.h>

/* With no memory for an entry, its packets are left to TC. */
static int take_fdb_entry(struct nl_msg *message, void *ctx)
{
	const struct ndmsg *header = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *field[NDA_MAX + 1];
	struct network *net = ctx;
	struct fdb_entry *entry;

	/* The permanent ones are the router's own, and others are a NIC's lists. */
	if (nlmsg_parse(nlmsg_hdr(message), sizeof(*header), field, NDA_MAX,
			NULL) ||
	    !field[NDA_MASTER] || !field[NDA_LLADDR] ||
	    header->ndm_state & NUD_PERMANENT ||
	    attribute_value(field[NDA_FLAGS_EXT]))
		return NL_OK;
	entry = VECTOR_ADD(net->fdb);
	if (entry) {
		entry->port = (uint32_t)header->ndm_ifindex;
		entry->vlan = (uint16_t)attribute_value(field[NDA_VLAN]);
		nla_memcpy(entry->mac, field[NDA_LLADDR], ETH_ALEN);
	}
	return NL_OK;
}

static void add_membership(struct network *net, uint32_t ifindex,
			   const struct nlattr *entry)
{
	const uint32_t last = nested_value(entry, BRIDGE_VLANDB_ENTRY_RANGE);
	const uint32_t state = nested_value(entry, BRIDGE_VLANDB_ENTRY_STATE);
	struct bridge_vlan_info info = {};

	if (!nla_memcpy(&info,
			nested_attribute(entry, BRIDGE_VLANDB_ENTRY_INFO),
			sizeof(info)))
		return;
	VECTOR_PUSH(net->memberships,
		    (struct membership){
			    .ifindex = ifindex,
			    .first = info.vid,
			    .last = (uint16_t)last ?: info.vid,
			    .pvid = info.flags & BRIDGE_VLAN_INFO_PVID,
			    .untagged = info.flags & BRIDGE_VLAN_INFO_UNTAGGED,
			    .blocked = state != BR_STATE_FORWARDING,
		    });
}

static int take_memberships(struct nl_msg *message, void *net)
{
	const struct br_vlan_msg *header = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *entry;
	int left;

	nlmsg_for_each_attr(entry, nlmsg_hdr(message), sizeof(*header), left)
		if (nla_type(entry) == BRIDGE_VLANDB_ENTRY)
			add_membership(net, header->ifindex, entry);
	return NL_OK;
}

int bridges_read(struct network *net)
{
	const struct ndmsg fdb = { .ndm_family = AF_BRIDGE };
	const struct br_vlan_msg vlans = { .family = AF_BRIDGE };
	bool any = false, any_filters = false;
	int error = 0;

	VECTOR_FREE(net->fdb);
	VECTOR_FREE(net->memberships);
	for_each_item(dev, net->devices) {
		any |= dev->kind == KIND_BRIDGE;
		any_filters |= dev->filters_vlans;
	}
	if (any)
		error = netlink_dump("read the bridges", RTM_GETNEIGH, &fdb,
				     sizeof(fdb), take_fdb_entry, net);
	if (!error && any_filters)
		error = netlink_dump("read the bridges", RTM_GETVLAN, &vlans,
				     sizeof(vlans), take_memberships, net);
	return error;
}

const struct membership *membership_find(const struct network *net,
					 uint32_t ifindex, uint16_t vlan)
{
	for_each_item(membership, net->memberships)
		if (membership->ifindex == ifindex &&
		    (vlan ? membership->first <= vlan &&
				     vlan <= membership->last
			  : membership->pvid))
			return membership;
	return NULL;
}
