// SPDX-License-Identifier: GPL-2.0-only
/* Writing the map of route MTUs. */
#include "apply/publish_mtus.h"

#include <bpf/bpf.h>

#include "kernel/route_cache.h"
#include "util/report.h"

struct mtus {
	const struct instance *instance;
	struct xnat_route_key keys[XNAT_MAX_ROUTE_MTUS];
	uint32_t values[XNAT_MAX_ROUTE_MTUS];
	uint32_t count;
	bool overflowed;
};

static struct xnat_route_key key_of(const struct route *route)
{
	return (struct xnat_route_key){
		.length = 32 + route->length,
		.ifindex = route->ifindex | (route->ipv6 ? XNAT_IPV6_ROUTE : 0),
		.addr = route->addr,
	};
}

static uint32_t index_of(const struct mtus *mtus,
			 const struct xnat_route_key *key)
{
	uint32_t i = 0;

	while (i < mtus->count &&
	       memcmp(&mtus->keys[i], key, sizeof(*key)) != 0)
		i++;
	return i;
}

/* Where several tables have one route, the least MTU counts. */
static void add(struct mtus *mtus, const struct route *route)
{
	const struct xnat_route_key key = key_of(route);
	const uint32_t i = index_of(mtus, &key);

	if (i == XNAT_MAX_ROUTE_MTUS) {
		mtus->overflowed = true;
	} else if (i == mtus->count) {
		mtus->keys[i] = key;
		mtus->values[mtus->count++] = route->mtu;
	} else if (route->mtu && route->mtu < mtus->values[i]) {
		mtus->values[i] = route->mtu;
	}
}

/* IPv4's default routes are cached for their gateways, and may have no MTU. */
static void add_if_used(const struct route *route, void *ctx)
{
	struct mtus *mtus = ctx;

	if (!route->mtu && !route->length)
		return;
	/* A tunnel's own packets may leave by any interface. */
	if (instance_iface(mtus->instance, route->ifindex) ||
	    mtus->instance->maps.fd[MAP_TUNNELS] >= 0)
		add(mtus, route);
}

static bool is_listed(const void *key, const void *ctx)
{
	const struct mtus *mtus = ctx;

	return index_of(mtus, key) < mtus->count;
}

int publish_mtus(const struct instance *instance)
{
	const int fd = instance->maps.fd[MAP_MTUS];
	const bool ipv6 = maps_profile(&instance->maps).ipv6;
	struct mtus mtus = { .instance = instance };
	const int error =
		fd < 0 ? 0 : route_cache_walk(ipv6, add_if_used, &mtus);

	if (error || fd < 0)
		return error;
	if (mtus.overflowed)
		warn("xnat tracks only %d routes that set an MTU or are more specific than one that does, and there are more; set their MTUs with 'mtu lock'",
		     XNAT_MAX_ROUTE_MTUS);
	map_prune(&instance->maps, MAP_MTUS, is_listed, &mtus);
	for (uint32_t i = 0; i < mtus.count; i++)
		bpf_map_update_elem(fd, &mtus.keys[i], &mtus.values[i],
				    BPF_ANY);
	return 0;
}
