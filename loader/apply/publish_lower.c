// SPDX-License-Identifier: GPL-2.0-only
/* Writing the rx_demux, tx_encap and PPPoE session maps. */
#include "apply/publish_lower.h"

#include <arpa/inet.h>

#include "apply/publish_tunnels.h"
#include "datapath/map_sync.h"
#include "kernel/driver.h"
#include "topology/modes.h"

#define VLAN_SIZE 4
#define PPPOE_SIZE 8

struct publisher {
	const struct instance *instance;
	const struct network *net;
	bool xdp_is_settled;
	uint32_t ifindex; /* whose paths are being walked */
	struct sync rx_demux, tx_encap;
};

/* A frame whose tag was stripped looks like one that had none. */
static bool hides_tags(const struct network *net, const struct device *port)
{
	return port_carries_tags(net, port) && driver_may_strip_tags(port);
}

/* Whether XDP may take what arrives by this path. */
static bool path_can_receive(const struct instance *instance,
			     const struct network *net, const struct path *path)
{
	const struct xnat_attachment *port =
		instance_iface(instance, path->port->ifindex);

	return port && port->mode != XNAT_MODE_TC && !path->closed &&
	       !path->diverted && !path->one_way &&
	       (path->tag || !hides_tags(net, path->port));
}

static bool path_is_plain(const struct path *path)
{
	return !path->tag && !path->session && !path->bridged;
}

struct link_kinds {
	const struct instance *instance;
	const struct network *net;
	struct xnat_link *link;
	const struct device *dev;
};

static void set_kinds(const struct path *path, void *ctx)
{
	const struct link_kinds *kinds = ctx;
	struct xnat_link *link = kinds->link;

	if (kinds->dev->kind != KIND_GRE) {
		link->xdp_egress = path->bridged && !path->session
					   ? XNAT_TX_BRIDGE
					   : XNAT_TX_ENCAP;
		return;
	}
	link->xdp_egress = XNAT_TX_TUNNEL;
	/* A plain port needs no rx_demux entry, so omitting one cannot block it. */
	if (path_is_plain(path) &&
	    !path_can_receive(kinds->instance, kinds->net, path))
		link->xdp_ingress = XNAT_RX_NONE;
}

void link_set_xdp_kinds(struct xnat_link *link, const struct instance *instance,
			const struct network *net, const struct device *dev)
{
	struct link_kinds kinds = { instance, net, link, dev };

	if (instance_iface(instance, dev->ifindex)->reason != REASON_LOWER) {
		link->xdp_egress = is_xdp_egress(&instance->iflist,
						 instance->settings.mode, dev)
					   ? XNAT_TX_DIRECT
					   : XNAT_TX_NONE;
		link->xdp_ingress =
			hides_tags(net, dev) ? XNAT_RX_NONE : XNAT_RX_DIRECT;
		return;
	}
	link->xdp_ingress = XNAT_RX_LOWER;
	paths_walk(net, dev, set_kinds, &kinds);
	if (*dev->shaper)
		link->xdp_egress = XNAT_TX_NONE;
}

static uint16_t header_size(const struct path *path)
{
	return ETH_HLEN + (path->tag ? VLAN_SIZE : 0) +
	       (path->session ? PPPOE_SIZE : 0);
}

/* `station` is NULL for a path that any host may use, here and below. */
static void add_rx_demux(struct publisher *publisher, const struct path *path,
			 const uint8_t *station)
{
	struct xnat_rx_demux_key key = {
		.port = path->port->ifindex,
		.vlan = htons(path->tag & VLAN_ID_BITS),
		.session = path->session ? path->session->id : 0,
	};
	struct xnat_rx_demux demux = { .ifindex = publisher->ifindex,
				       .size = header_size(path) };

	if (station)
		memcpy(key.smac, station, ETH_ALEN);
	memcpy(demux.mac, path->mac_owner->mac, ETH_ALEN);
	sync_add(&publisher->rx_demux, &key, &demux);
}

static void add_tx_encap(struct publisher *publisher, const struct path *path,
			 const uint8_t *station)
{
	struct xnat_tx_encap_key key = { .ifindex = publisher->ifindex };
	struct xnat_tx_encap encap = { .port = path->port->ifindex,
				       .tag = htons(path->tag),
				       .size = header_size(path) };

	if (path->session) {
		encap.session = path->session->id;
		memcpy(encap.dmac, path->session->peer, ETH_ALEN);
		memcpy(encap.smac, path->mac_owner->mac, ETH_ALEN);
	} else if (station) {
		memcpy(key.dmac, station, ETH_ALEN);
	}
	sync_add(&publisher->tx_encap, &key, &encap);
}

static bool is_on_path(const struct fdb_entry *station, const struct path *path)
{
	return station->port == path->bridged->ifindex &&
	       station->vlan == path->bridge_vlan &&
	       (!path->session ||
		memcmp(station->mac, path->session->peer, ETH_ALEN) == 0);
}

/*
 * A host that the bridge has not seen on a port gets no rx_demux entry there.
 * Its frames then reach the bridge, which learns where it has moved.
 */
static void add_path(const struct path *path, void *ctx)
{
	struct publisher *publisher = ctx;
	const bool in =
		!path_is_plain(path) &&
		path_can_receive(publisher->instance, publisher->net, path);
	const bool out =
		publisher->xdp_is_settled &&
		path_can_transmit(&publisher->instance->iflist,
				  publisher->instance->settings.mode, path);

	if (!path->bridged) {
		if (in)
			add_rx_demux(publisher, path,
				     path->session ? path->session->peer
						   : NULL);
		if (out)
			add_tx_encap(publisher, path, NULL);
		return;
	}
	for_each_item(station, publisher->net->fdb) {
		if (in && is_on_path(station, path))
			add_rx_demux(publisher, path, station->mac);
		if (out && is_on_path(station, path))
			add_tx_encap(publisher, path, station->mac);
	}
}

static void publish_paths(struct publisher *publisher)
{
	const struct network *net = publisher->net;

	network_clear_marks(net);
	for_each_link(iface, publisher->instance) {
		struct device *dev = network_device(net, iface->ifindex);

		if (dev && dev->kind == KIND_GRE)
			dev = network_device(net, dev->gre.underlay);
		if (!dev || iface->reason != REASON_LOWER || dev->marked)
			continue;
		dev->marked = true;
		publisher->ifindex = dev->ifindex;
		paths_walk(net, dev, add_path, publisher);
	}
	sync_commit(&publisher->rx_demux);
	sync_commit(&publisher->tx_encap);
}

static void publish_sessions(const struct maps *maps, const struct network *net)
{
	struct sync sessions =
		SYNC(maps, MAP_SESSIONS, uint32_t, struct xnat_session);

	for_each_item(dev, net->devices)
		if (dev->session.sessions_digest)
			sync_add(&sessions, &dev->ifindex, &dev->session);
	sync_commit(&sessions);
}

void publish_lower(const struct instance *instance, const struct network *net,
		   bool xdp_is_settled)
{
	const struct maps *maps = &instance->maps;
	struct publisher publisher = {
		.instance = instance,
		.net = net,
		.xdp_is_settled = xdp_is_settled,
		.rx_demux = SYNC(maps, MAP_RX_DEMUX, struct xnat_rx_demux_key,
				 struct xnat_rx_demux),
		.tx_encap = SYNC(maps, MAP_TX_ENCAP, struct xnat_tx_encap_key,
				 struct xnat_tx_encap),
	};

	if (!maps_profile(maps).encap)
		return;
	publish_paths(&publisher);
	publish_sessions(maps, net);
	if (maps_profile(maps).tunnels)
		publish_tunnels(instance, net);
}
