// SPDX-License-Identifier: GPL-2.0-only
/* Writing the maps of GRE tunnels. */
#include "apply/publish_tunnels.h"

#include <netinet/ip.h>
#include <netinet/udp.h>

#include "datapath/map_sync.h"
#include "topology/reasons.h"

#define GRE_SIZE 4
#define KEY_SIZE 4
/* The kernel's way to write `tos inherit`. */
#define TOS_INHERIT 1

static uint8_t outer_size(__be16 flags, __be16 port)
{
	return sizeof(struct iphdr) + (port ? sizeof(struct udphdr) : 0) +
	       GRE_SIZE + (flags ? KEY_SIZE : 0);
}

static uint16_t address_sum(__be32 a, __be32 b)
{
	return (uint16_t)(((uint64_t)a + b - 1) % 0xffff + 1);
}

static void add_tunnel(struct sync *tunnels, const struct device *dev)
{
	const struct gre *gre = &dev->gre;
	const bool inherits = gre->tos & TOS_INHERIT;
	const struct xnat_tunnel tunnel = {
		.params = {
			.local = gre->source,
			.remote = gre->remote,
			.key = gre->out_key,
			.bound = gre->bound,
			.sport = gre->sport,
			.dport = gre->dport,
			.flags = gre->out_flags,
			.df = gre->discovers_mtu ? htons(IP_DF) : 0,
			.inherited_df = gre->ignores_df ? 0 : htons(IP_DF),
			.sum = address_sum(gre->source, gre->remote),
			.tos = inherits ? 0 : gre->tos & IPTOS_DSCP_MASK,
			.inherited_tos = inherits ? IPTOS_DSCP_MASK : 0,
			.ttl = gre->ttl,
			.size = outer_size(gre->out_flags, gre->dport),
		},
		.next_id = (uint16_t)random_word(),
	};

	sync_add(tunnels, &dev->ifindex, &tunnel);
}

static void add_id(struct sync *ids, const struct device *dev, __be16 port)
{
	const struct gre *gre = &dev->gre;
	const struct xnat_tunnel_key key = {
		.remote = gre->remote,
		.local = gre->source,
		.key = gre->in_flags ? gre->in_key : 0,
		.port = port,
		.flags = gre->in_flags,
	};
	const struct xnat_tunnel_demux demux = {
		dev->ifindex, outer_size(gre->in_flags, port)
	};

	sync_add(ids, &key, &demux);
}

static void add_ids(struct sync *ids, const struct network *net,
		    const struct device *dev)
{
	if (!dev->gre.dport)
		add_id(ids, dev, 0);
	for (size_t i = 0; dev->gre.dport && i < MAX_FOU_PORTS; i++)
		if (net->fou_ports[i])
			add_id(ids, dev, net->fou_ports[i]);
}

void publish_tunnels(const struct instance *instance, const struct network *net)
{
	const struct maps *maps = &instance->maps;
	struct sync tunnels =
		SYNC(maps, MAP_TUNNELS, uint32_t, struct xnat_tunnel);
	struct sync ids = SYNC(maps, MAP_TUNNEL_IDS, struct xnat_tunnel_key,
			       struct xnat_tunnel_demux);

	tunnels.own_size = sizeof(struct xnat_tunnel_params);
	/* The kernel prefers a tunnel that names its local address. */
	for (int any_local = 0; any_local < 2; any_local++) {
		for_each_link(iface, instance) {
			const struct device *dev =
				network_device(net, iface->ifindex);

			if (!dev || dev->kind != KIND_GRE ||
			    !dev->gre.underlay || any_local != !dev->gre.local)
				continue;
			/* TC needs this too, for the path's MTU. */
			add_tunnel(&tunnels, dev);
			if (iface->reason == REASON_LOWER && dev->up)
				add_ids(&ids, net, dev);
		}
	}
	sync_commit(&ids);
	sync_commit(&tunnels);
}
