// SPDX-License-Identifier: GPL-2.0-only
#include "topology/paths.h"

#include "kernel/bridge.h"

/* Enough for PPPoE on a VLAN of a bridge, and for VLANs as a bridge's ports. */
#define MOST_LAYERS 4

struct walk {
	const struct network *network;
	path_visitor *visit;
	void *context;
	enum mode_reason obstacle;
	bool arrived;
};

bool device_has_layers(const struct device *device)
{
	return device->kind == KIND_BRIDGE || device->kind == KIND_PPP ||
	       device->kind == KIND_GRE || device->lower;
}

static void pass_through(struct path *path, const struct device *device)
{
	path->port = device;
	path->closed |= !device->up;
	if (*device->shaper)
		path->shaped = device;
	if (device->diverts)
		path->diverted = device;
	if (!path->framer && device_is_ethernet(device))
		path->framer = device;
}

/* Follows PPPoE and VLANs from `path->port`, to a bridge or a port. */
static bool descend(struct walk *walk, struct path *path)
{
	for (int i = 0; i < MOST_LAYERS; i++) {
		const struct device *device = path->port;
		uint32_t lower = device->lower;

		if (device->kind == KIND_PPP) {
			walk->obstacle = REASON_NO_SESSION;
			path->session = &device->session;
			lower = device->session.lower;
		} else if (lower) {
			walk->obstacle = REASON_ODD_LAYERS;
			if (path->tag || device->odd_vlans)
				return false;
			path->tag = device->vlan;
		} else {
			walk->obstacle = REASON_NOT_ETHERNET;
			return device_is_ethernet(device);
		}
		device = network_device(walk->network, lower);
		if (!device)
			return false;
		pass_through(path, device);
	}
	return false;
}

static void arrive(struct walk *walk, const struct path *path)
{
	walk->arrived = true;
	if (walk->visit)
		walk->visit(path, walk->context);
}

/* The VLAN that a filtering bridge puts the router's frames in, and gives back. */
static bool enter_vlan(const struct walk *walk, struct path *path)
{
	const uint16_t id = path->tag & VLAN_ID_BITS;
	const struct membership *own =
		membership_find(walk->network, path->port->ifindex, id);

	if (!own || own->untagged != !id || path->port->odd_vlans)
		return false;
	path->bridge_vlan = id ?: own->first;
	path->tag |= path->bridge_vlan;
	path->closed |= own->blocked;
	return true;
}

static bool leave_vlan(const struct walk *walk, struct path *path)
{
	const struct membership *membership = membership_find(
		walk->network, path->port->ifindex, path->bridge_vlan);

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

	walk->obstacle = REASON_ODD_LAYERS;
	if (bridge->filters_vlans && !enter_vlan(walk, above))
		return;
	walk->obstacle = REASON_NO_PORTS;
	for_each_item(port, walk->network->devices) {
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
			walk->obstacle = REASON_ODD_LAYERS;
		else
			arrive(walk, &path);
	}
}

enum mode_reason paths_walk(const struct network *network,
			    const struct device *device, path_visitor *visit,
			    void *context)
{
	struct walk walk = { .network = network,
			     .visit = visit,
			     .context = context };
	struct path path = {};

	pass_through(&path, device);
	if (device->kind == KIND_GRE) {
		device = network_device(network, device->gre.underlay);
		if (!device)
			return REASON_NO_UNDERLAY;
		pass_through(&path, device);
	}
	if (!descend(&walk, &path))
		return walk.obstacle;
	if (path.port->kind == KIND_BRIDGE)
		cross_bridge(&walk, &path);
	else
		arrive(&walk, &path);
	return walk.arrived ? REASON_BENEATH : walk.obstacle;
}

bool port_carries_tags(const struct network *network, const struct device *port)
{
	const struct device *bridge = network_device(network, port->master);

	if (port->has_vlans || !bridge)
		return port->has_vlans;
	if (!bridge->filters_vlans)
		return bridge->has_vlans;
	for_each_item(membership, network->memberships)
		if (membership->ifindex == port->ifindex &&
		    !(membership->pvid && membership->untagged))
			return true;
	return false;
}
