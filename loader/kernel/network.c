// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/network.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <linux/if.h>
#include <linux/if_arp.h>

#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/qdisc.h>

#include "kernel/netlink.h"
#include "report.h"

/* How often to ask again for a list that changed while it was being read. */
#define DUMP_TRIES 8

static void copy_address(void *to, size_t size, struct nl_addr *from)
{
	if (from && nl_addr_get_len(from) == size)
		memcpy(to, nl_addr_get_binary_addr(from), size);
}

static int compare_devices(const void *a, const void *b)
{
	const struct device *left = a, *right = b;

	return (left->ifindex > right->ifindex) -
	       (left->ifindex < right->ifindex);
}

static int read_devices(struct network *network, struct nl_sock *socket)
{
	struct nl_cache *cache CLEANUP(free_cache) = NULL;
	struct rtnl_link *link;
	const int error = rtnl_link_alloc_cache(socket, AF_UNSPEC, &cache);

	if (error)
		return error;
	network->devices = calloc((size_t)nl_cache_nitems(cache) + 1,
				  sizeof(*network->devices));
	if (!network->devices)
		return -NLE_NOMEM;

	for_each_cached(link, cache) {
		struct device *device =
			&network->devices[network->device_count++];
		const char *kind = rtnl_link_get_type(link);

		device->ifindex = (uint32_t)rtnl_link_get_ifindex(link);
		device->master = (uint32_t)rtnl_link_get_master(link);
		device->arp_type = (uint16_t)rtnl_link_get_arptype(link);
		device->up = rtnl_link_get_flags(link) & IFF_UP;
		SET_TEXT(device->name, rtnl_link_get_name(link));
		SET_TEXT(device->kind, kind ? kind : "");
		copy_address(device->mac, ETH_ALEN, rtnl_link_get_addr(link));
	}
	qsort(network->devices, network->device_count, sizeof(struct device),
	      compare_devices);
	return 0;
}

static void note_qdisc(struct device *device, const char *kind)
{
	/* These order a queue that forms, and never hold a packet back. */
	static const char *const plain[] = {
		"noqueue",  "noop",  "pfifo_fast", "pfifo", "bfifo", "mq", "fq",
		"fq_codel", "codel", "fq_pie",	   "pie",   "sfq",   NULL,
	};

	if (strcmp(kind, "clsact") == 0)
		device->has_clsact = true;
	else if (strcmp(kind, "ingress") == 0)
		device->has_plain_ingress = true;
	else if (!is_one_of(kind, plain) && !*device->shaper)
		SET_TEXT(device->shaper, kind);
}

static struct device *find_device(const struct network *network,
				  uint32_t ifindex)
{
	const struct device wanted = { .ifindex = ifindex };

	return bsearch(&wanted, network->devices, network->device_count,
		       sizeof(wanted), compare_devices);
}

static int read_qdiscs(struct network *network, struct nl_sock *socket)
{
	struct nl_cache *cache CLEANUP(free_cache) = NULL;
	struct rtnl_tc *qdisc;
	const int error = rtnl_qdisc_alloc_cache(socket, &cache);

	/* A kernel with no traffic control is named when attaching fails. */
	if (error)
		return error == -NLE_OPNOTSUPP ? 0 : error;
	for_each_cached(qdisc, cache) {
		struct device *device = find_device(
			network, (uint32_t)rtnl_tc_get_ifindex(qdisc));

		if (device && rtnl_tc_get_kind(qdisc))
			note_qdisc(device, rtnl_tc_get_kind(qdisc));
	}
	return 0;
}

static int read_addresses(struct network *network, struct nl_sock *socket)
{
	struct nl_cache *cache CLEANUP(free_cache) = NULL;
	struct rtnl_addr *entry;
	const int error = rtnl_addr_alloc_cache(socket, &cache);

	if (error)
		return error;
	network->addresses = calloc((size_t)nl_cache_nitems(cache) + 1,
				    sizeof(*network->addresses));
	if (!network->addresses)
		return -NLE_NOMEM;

	for_each_cached(entry, cache) {
		struct address *address;

		if (rtnl_addr_get_family(entry) != AF_INET)
			continue;
		address = &network->addresses[network->address_count++];
		address->ifindex = (uint32_t)rtnl_addr_get_ifindex(entry);
		address->prefix_length =
			(uint8_t)rtnl_addr_get_prefixlen(entry);
		address->global = rtnl_addr_get_scope(entry) < RT_SCOPE_LINK;
		copy_address(&address->addr, sizeof(address->addr),
			     rtnl_addr_get_local(entry));
	}
	return 0;
}

static int read_all(struct network *network)
{
	struct nl_sock *socket CLEANUP(free_socket) =
		netlink_connect(NETLINK_ROUTE);
	int error;

	network_free(network);
	if (!socket)
		return -NLE_BAD_SOCK;
	error = read_devices(network, socket);
	if (!error)
		error = read_qdiscs(network, socket);
	return error ? error : read_addresses(network, socket);
}

int network_read(struct network *network)
{
	int error = -NLE_DUMP_INTR;

	for (int i = 0; i < DUMP_TRIES && error == -NLE_DUMP_INTR; i++)
		error = read_all(network);
	if (error)
		return fail(-EIO, "cannot list the interfaces: %s",
			    nl_geterror(error));
	return 0;
}

void network_free(struct network *network)
{
	free(network->devices);
	free(network->addresses);
	network->devices = NULL;
	network->addresses = NULL;
	network->device_count = network->address_count = 0;
}

const struct device *network_device(const struct network *network,
				    uint32_t ifindex)
{
	return find_device(network, ifindex);
}

const struct device *network_device_named(const struct network *network,
					  const char *name)
{
	for (size_t i = 0; i < network->device_count; i++)
		if (strcmp(network->devices[i].name, name) == 0)
			return &network->devices[i];
	return NULL;
}

__be32 network_address(const struct network *network, uint32_t ifindex,
		       __be32 preferred)
{
	__be32 first = 0;

	for (size_t i = 0; i < network->address_count; i++) {
		const struct address *address = &network->addresses[i];

		if (address->ifindex != ifindex || !address->global)
			continue;
		if (address->addr == preferred)
			return preferred;
		if (!first)
			first = address->addr;
	}
	return first;
}

static bool share_subnet(const struct address *a, const struct address *b)
{
	const int length = a->prefix_length < b->prefix_length
				   ? a->prefix_length
				   : b->prefix_length;

	return a->global && b->global &&
	       !((uint64_t)ntohl(a->addr ^ b->addr) >> (32 - length));
}

bool network_subnets_overlap(const struct network *network, uint32_t ifindex,
			     uint32_t other)
{
	const struct address *all = network->addresses;

	for (size_t i = 0; i < network->address_count; i++)
		for (size_t j = 0;
		     all[i].ifindex == ifindex && j < network->address_count;
		     j++)
			if (all[j].ifindex == other &&
			    share_subnet(&all[i], &all[j]))
				return true;
	return false;
}

/* Connecting a UDP socket sends nothing. Only a default route covers 240/4. */
uint32_t network_default_route(const struct network *network)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in name = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(0xf0000001),
		.sin_port = htons(9),
	};
	socklen_t size = sizeof(name);

	if (fd < 0 || connect(fd, (struct sockaddr *)&name, size) ||
	    getsockname(fd, (struct sockaddr *)&name, &size))
		return 0;
	for (size_t i = 0; i < network->address_count; i++)
		if (network->addresses[i].addr == name.sin_addr.s_addr)
			return network->addresses[i].ifindex;
	return 0;
}

bool device_is_ethernet(const struct device *device)
{
	return device->arp_type == ARPHRD_ETHER;
}
