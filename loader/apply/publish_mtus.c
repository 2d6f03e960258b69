// SPDX-License-Identifier: GPL-2.0-only
/* Writing the map of route MTUs. */
#include "apply/publish_mtus.h"

#include <bpf/bpf.h>

#include "kernel/routes.h"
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

static void add_if_set(const struct route *route, void *ctx)
{
	struct mtus *mtus = ctx;

	/* A tunnel's own packets may leave by any interface. */
	if (route->mtu && (instance_iface(mtus->instance, route->ifindex) ||
			   mtus->instance->maps.fd[MAP_TUNNELS] >= 0))
		add(mtus, route);
}

static bool is_more_specific(const struct route *route,
			     const struct xnat_route_key *key)
{
	const struct xnat_route_key own = key_of(route);
	uint32_t bits = key->length - 32;

	if (key->ifindex != own.ifindex || key->length >= own.length)
		return false;
	for (size_t i = 0; bits; i++) {
		const uint32_t here = bits < 32 ? bits : 32;

		if (ntohl(key->addr.word[i] ^ own.addr.word[i]) >> (32 - here))
			return false;
		bits -= here;
	}
	return true;
}

static void add_if_more_specific(const struct route *route, void *ctx)
{
	struct mtus *mtus = ctx;

	for (uint32_t i = 0; !route->mtu && i < mtus->count; i++) {
		if (mtus->values[i] &&
		    is_more_specific(route, &mtus->keys[i])) {
			add(mtus, route);
			return;
		}
	}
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
	int error = fd < 0 ? 0 : routes_walk(ipv6, add_if_set, &mtus);

	if (!error && mtus.count)
		error = routes_walk(ipv6, add_if_more_specific, &mtus);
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

bool has_route_mtus(const struct instance *instance)
{
	struct xnat_route_key key;

	return !bpf_map_get_next_key(instance->maps.fd[MAP_MTUS], NULL, &key);
}
