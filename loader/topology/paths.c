// SPDX-License-Identifier: GPL-2.0-only
/* Walking from an interface down to its ports. */
#include "topology/paths.h"

#include "kernel/bridge.h"

/* Enough for PPPoE on a VLAN of a bridge, and for VLANs as a bridge's ports. */
#define MAX_LAYERS 4

struct walk {
	const struct network *net;
	path_visitor *visit;
	void *ctx;
	enum mode_reason obstacle;
	bool arrived;
};

bool device_is_stacked(const struct device *dev)
{
	return dev->kind == KIND_BRIDGE || dev->kind == KIND_PPP ||
	       dev->kind == KIND_GRE || dev->lower;
}

static void pass_through(struct path *path, const struct device *dev)
{
	path->port = dev;
	path->closed |= !dev->up;
	if (*dev->shaper)
		path->shaped = dev;
	if (dev->diverts)
		path->diverted = dev;
	if (!path->mac_owner && device_is_ethernet(dev))
		path->mac_owner = dev;
}

/* Follows PPPoE and VLANs from `path->port`, to a bridge or a port. */
static bool descend(struct walk *walk, struct path *path)
{
	for (int i = 0; i < MAX_LAYERS; i++) {
		const struct device *dev = path->port;
		uint32_t lower = dev->lower;

		if (dev->kind == KIND_PPP) {
			walk->obstacle = REASON_NO_SESSION;
			path->session = &dev->session;
			lower = dev->session.lower;
		} else if (lower) {
			walk->obstacle = REASON_UNSUPPORTED_STACK;
			if (path->tag || dev->foreign_vlans)
				return false;
			path->tag = dev->vlan;
		} else {
			walk->obstacle = REASON_NOT_ETHERNET;
			return device_is_ethernet(dev);
		}
		dev = network_device(walk->net, lower);
		if (!dev)
			return false;
		pass_through(path, dev);
	}
	return false;
}

static void arrive(struct walk *walk, const struct path *path)
{
	walk->arrived = true;
	if (walk->visit)
		walk->visit(path, walk->ctx);
}

/* The VLAN that a filtering bridge puts the router's frames in, and gives back. */
static bool enter_vlan(const struct walk *walk, struct path *path)
{
	const uint16_t id = path->tag & VLAN_ID_BITS;
	const struct membership *own =
		membership_find(walk->net, path->port->ifindex, id);

	if (!own || own->untagged != !id || path->port->foreign_vlans)
		return false;
	path->bridge_vlan = id ?: own->first;
	path->tag |= path->bridge_vlan;
	path->closed |= own->blocked;
	return true;
}

static bool leave_vlan(const struct walk *walk, struct path *path)
{
	const struct membership *membership = membership_find(
		walk->net, path->port->ifindex, path->bridge_vlan);

	if (!membership)
		return false;
	path->closed |= membership->blocked;
	if (membership->untagged) {
		path->tag = 0;
		path->one_way = !membership->pvid;
	}
	return true;
}

static void cross_bridge(struct walk *walk, struct path *above)
{
	const struct device *bridge = above->port;

	walk->obstacle = REASON_UNSUPPORTED_STACK;
	if (bridge->filters_vlans && !enter_vlan(walk, above))
		return;
	walk->obstacle = REASON_NO_PORTS;
	for_each_item(port, walk->net->devices) {
		struct path path = *above;

		if (port->master != bridge->ifindex)
			continue;
		pass_through(&path, port);
		path.bridged = port;
		path.closed |= port->blocked;
		if ((bridge->filters_vlans && !leave_vlan(walk, &path)) ||
		    !descend(walk, &path))
			continue;
		if (path.port->kind == KIND_BRIDGE)
			walk->obstacle = REASON_UNSUPPORTED_STACK;
		else
			arrive(walk, &path);
	}
}

enum mode_reason paths_walk(const struct network *net, const struct device *dev,
			    path_visitor *visit, void *ctx)
{
	struct walk walk = { .net = net, .visit = visit, .ctx = ctx };
	struct path path = {};

	pass_through(&path, dev);
	if (dev->kind == KIND_GRE) {
		dev = network_device(net, dev->gre.underlay);
		if (!dev)
			return REASON_NO_UNDERLAY;
		pass_through(&path, dev);
	}
	if (!descend(&walk, &path))
		return walk.obstacle;
	if (path.port->kind == KIND_BRIDGE)
		cross_bridge(&walk, &path);
	else
		arrive(&walk, &path);
	return walk.arrived ? REASON_LOWER : walk.obstacle;
}

bool port_carries_tags(const struct network *net, const struct device *port)
{
	const struct device *bridge = network_device(net, port->master);

	if (port->has_vlans || !bridge)
		return port->has_vlans;
	if (!bridge->filters_vlans)
		return bridge->has_vlans;
	for_each_item(membership, net->memberships)
		if (membership->ifindex == port->ifindex &&
		    !(membership->pvid && membership->untagged))
			return true;
	return false;
}
