// SPDX-License-Identifier: GPL-2.0-only
#include "apply/publish_lower.h"

#include <arpa/inet.h>

#include "apply/publish_tunnels.h"
#include "datapath/map_sync.h"
#include "kernel/driver.h"
#include "topology/modes.h"

#define VLAN_SIZE 4
#define PPPOE_SIZE 8

struct publication {
	const struct instance *instance;
	const struct network *network;
	bool xdp_is_settled;
	uint32_t ifindex; /* whose paths are being walked */
	struct sync gates, ways;
};

/* A frame whose tag was stripped looks like one that had none. */
static bool is_ambiguous(const struct network *network,
			 const struct device *port)
{
	return port_carries_tags(network, port) && driver_may_strip_tags(port);
}

/* Whether XDP may take what arrives by this path. */
static bool path_lets_in(const struct instance *instance,
			 const struct network *network, const struct path *path)
{
	const struct xnat_attachment *port =
		instance_attachment(instance, path->port->ifindex);

	return port && port->mode != XNAT_MODE_TC && !path->closed &&
	       !path->diverted && !path->one_way &&
	       (path->tag || !is_ambiguous(network, path->port));
}

static bool path_is_plain(const struct path *path)
{
	return !path->tag && !path->session && !path->bridged;
}

struct access {
	const struct instance *instance;
	const struct network *network;
	struct xnat_link *link;
	const struct device *device;
};

static void note_access(const struct path *path, void *context)
{
	const struct access *access = context;
	struct xnat_link *link = access->link;

	if (access->device->kind != KIND_GRE) {
		link->xdp_egress = path->bridged && !path->session
					   ? XNAT_TX_BRIDGE
					   : XNAT_TX_ENCAP;
		return;
	}
	link->xdp_egress = XNAT_TX_TUNNEL;
	/* A plain port needs no gate, so the lack of one cannot bar it. */
	if (path_is_plain(path) &&
	    !path_lets_in(access->instance, access->network, path))
		link->xdp_ingress = XNAT_RX_NONE;
}

void link_set_access(struct xnat_link *link, const struct instance *instance,
		     const struct network *network, const struct device *device)
{
	struct access access = { instance, network, link, device };

	if (instance_attachment(instance, device->ifindex)->reason !=
	    REASON_BENEATH) {
		link->xdp_egress =
			is_xdp_egress(&instance->roster,
				      instance->settings.mode, device)
				? XNAT_TX_DIRECT
				: XNAT_TX_NONE;
		link->xdp_ingress = is_ambiguous(network, device)
					    ? XNAT_RX_NONE
					    : XNAT_RX_DIRECT;
		return;
	}
	link->xdp_ingress = XNAT_RX_LOWER;
	paths_walk(network, device, note_access, &access);
	if (*device->shaper)
		link->xdp_egress = XNAT_TX_NONE;
}

static uint16_t header_size(const struct path *path)
{
	return ETH_HLEN + (path->tag ? VLAN_SIZE : 0) +
	       (path->session ? PPPOE_SIZE : 0);
}

/* `station` is NULL for a path that any host may use, here and below. */
static void add_gate(struct publication *publication, const struct path *path,
		     const uint8_t *station)
{
	struct xnat_rx_demux_key key = {
		.port = path->port->ifindex,
		.vlan = htons(path->tag & VLAN_ID_BITS),
		.session = path->session ? path->session->id : 0,
	};
	struct xnat_rx_demux gate = { .ifindex = publication->ifindex,
				      .size = header_size(path) };

	if (station)
		memcpy(key.smac, station, ETH_ALEN);
	memcpy(gate.mac, path->framer->mac, ETH_ALEN);
	sync_add(&publication->gates, &key, &gate);
}

static void add_way(struct publication *publication, const struct path *path,
		    const uint8_t *station)
{
	struct xnat_tx_encap_key key = { .ifindex = publication->ifindex };
	struct xnat_tx_encap way = { .port = path->port->ifindex,
				     .tag = htons(path->tag),
				     .size = header_size(path) };

	if (path->session) {
		way.session = path->session->id;
		memcpy(way.dmac, path->session->peer, ETH_ALEN);
		memcpy(way.smac, path->framer->mac, ETH_ALEN);
	} else if (station) {
		memcpy(key.dmac, station, ETH_ALEN);
	}
	sync_add(&publication->ways, &key, &way);
}

static bool is_on_path(const struct station *station, const struct path *path)
{
	return station->port == path->bridged->ifindex &&
	       station->vlan == path->bridge_vlan &&
	       (!path->session ||
		memcmp(station->mac, path->session->peer, ETH_ALEN) == 0);
}

/*
 * A host that the bridge has not seen on a port has no gate there. Its frames
 * then reach the bridge, which learns where it has moved.
 */
static void add_path(const struct path *path, void *context)
{
	struct publication *publication = context;
	const bool in =
		!path_is_plain(path) &&
		path_lets_in(publication->instance, publication->network, path);
	const bool out =
		publication->xdp_is_settled &&
		path_lets_out(&publication->instance->roster,
			      publication->instance->settings.mode, path);

	if (!path->bridged) {
		if (in)
			add_gate(publication, path,
				 path->session ? path->session->peer : NULL);
		if (out)
			add_way(publication, path, NULL);
		return;
	}
	for_each_item(station, publication->network->stations) {
		if (in && is_on_path(station, path))
			add_gate(publication, path, station->mac);
		if (out && is_on_path(station, path))
			add_way(publication, path, station->mac);
	}
}

static void publish_paths(struct publication *publication)
{
	const struct network *network = publication->network;

	network_clear_marks(network);
	for_each_link(attachment, publication->instance) {
		struct device *device =
			network_device(network, attachment->ifindex);

		if (device && device->kind == KIND_GRE)
			device = network_device(network, device->gre.underlay);
		if (!device || attachment->reason != REASON_BENEATH ||
		    device->marked)
			continue;
		device->marked = true;
		publication->ifindex = device->ifindex;
		paths_walk(network, device, add_path, publication);
	}
	sync_commit(&publication->gates);
	sync_commit(&publication->ways);
}

static void publish_sessions(const struct maps *maps,
			     const struct network *network)
{
	struct sync sessions =
		SYNC(maps, MAP_SESSIONS, uint32_t, struct xnat_session);

	for_each_item(device, network->devices)
		if (device->session.sessions_digest)
			sync_add(&sessions, &device->ifindex, &device->session);
	sync_commit(&sessions);
}

void publish_beneath(const struct instance *instance,
		     const struct network *network, bool xdp_is_settled)
{
	const struct maps *maps = &instance->maps;
	struct publication publication = {
		.instance = instance,
		.network = network,
		.xdp_is_settled = xdp_is_settled,
		.gates = SYNC(maps, MAP_RX_DEMUX, struct xnat_rx_demux_key,
			      struct xnat_rx_demux),
		.ways = SYNC(maps, MAP_TX_ENCAP, struct xnat_tx_encap_key,
			     struct xnat_tx_encap),
	};

	if (!maps_shape(maps).layered)
		return;
	publish_paths(&publication);
	publish_sessions(maps, network);
	if (maps_shape(maps).tunnels)
		publish_tunnels(instance, network);
}
