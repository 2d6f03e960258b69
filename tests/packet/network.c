// SPDX-License-Identifier: GPL-2.0-only
/* Building the test namespace's veths, addresses and routes. */
#include "network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>

#include <linux/ip.h>
#include <netlink/route/addr.h>
#include <netlink/route/link/inet.h>
#include <netlink/route/link/veth.h>
#include <netlink/route/neighbour.h>
#include <netlink/route/route.h>

#define PREFIX 24
#define LOOPBACK 1

struct link_info links[LINKS] = {
	[LAN] = { .name = "lan", .addr = R_LAN, .mtu = 1500 },
	[LAN2] = { .name = "lan2", .addr = IP(192, 168, 2, 1), .mtu = 1500 },
	[WAN] = { .name = "wan", .addr = W, .mtu = WAN_MTU },
	[OTHER] = { .name = "other", .addr = IP(172, 17, 0, 1), .mtu = 1500 },
};

struct link_info trunk = { .name = "trunk",
			   .addr = IP(0, 0, 0, 1),
			   .mtu = 1500 };

static const uint8_t prefix6[] = { 0x20, 0x01, 0x0d, 0xb8 };
static const uint32_t neighbours[] = { C1, C2, C3, GUEST, GATEWAY, GATEWAY2 };

static struct {
	uint32_t host, via;
} routes[8];
static size_t route_count;
static int services[2];
static size_t service_count;
static struct nl_sock *netlink;
static bool has_ipv6;

DEFINE_CLEANUP(put_addr, struct nl_addr, nl_addr_put)
#define AUTO_ADDR struct nl_addr CLEANUP(put_addr)

void mac_of(uint32_t addr, uint8_t mac[ETH_ALEN])
{
	const uint32_t wire = htonl(addr);

	mac[0] = 2;
	mac[1] = 0;
	memcpy(mac + 2, &wire, sizeof(wire));
}

void address6_of(uint32_t addr, uint8_t address[ADDRESS6_SIZE])
{
	static const uint8_t id[] = { 0x0a, 0xb1, 0xc2, 0xff,
				      0xfe, 0xd3, 0xe4, 0xf5 };
	const uint32_t wire = htonl(addr);

	memcpy(address, prefix6, sizeof(prefix6));
	memcpy(address + sizeof(prefix6), &wire, sizeof(wire));
	memcpy(address + ADDRESS6_SIZE - sizeof(id), id, sizeof(id));
}

uint32_t node_at(const uint8_t address[ADDRESS6_SIZE])
{
	uint32_t wire;

	memcpy(&wire, address + sizeof(prefix6), sizeof(wire));
	return memcmp(address, prefix6, sizeof(prefix6)) == 0 ? ntohl(wire)
							      : S1;
}

static enum link link_on(uint32_t addr)
{
	enum link link = LAN;

	while (link < LINKS && (links[link].addr ^ addr) >> (32 - PREFIX))
		link++;
	return link;
}

bool is_routers(uint32_t addr)
{
	const enum link link = link_on(addr);

	return link < LINKS && links[link].addr == addr;
}

struct next_hop next_hop_to(uint32_t addr)
{
	uint32_t via = link_on(addr) < LINKS ? addr : GATEWAY;

	for (size_t i = 0; i < route_count; i++)
		if (routes[i].host == addr)
			via = routes[i].via;
	return (struct next_hop){ link_on(via), via };
}

static struct nl_addr *ip_addr(int family, uint32_t addr, int prefix)
{
	const uint32_t wire = htonl(addr);
	uint8_t address[ADDRESS6_SIZE] = {};
	struct nl_addr *result;

	if (family == AF_INET) {
		result = nl_addr_build(family, &wire, sizeof(wire));
	} else {
		if (prefix) {
			address6_of(addr, address);
			prefix += 8 * sizeof(prefix6);
		}
		result = nl_addr_build(family, address, sizeof(address));
	}
	nl_addr_set_prefixlen(result, prefix);
	return result;
}

static struct nl_addr *mac_addr(uint32_t addr)
{
	uint8_t mac[ETH_ALEN];

	mac_of(addr, mac);
	return nl_addr_build(AF_LLC, mac, sizeof(mac));
}

static int add_veth(struct link_info *info)
{
	AUTO_ADDR *mac = mac_addr(info->addr);
	struct rtnl_link *link = rtnl_link_veth_alloc();
	int error;

	rtnl_link_set_name(link, info->name);
	rtnl_link_set_addr(link, mac);
	rtnl_link_set_mtu(link, info->mtu);
	rtnl_link_set_flags(link, IFF_UP);
	error = rtnl_link_add(netlink, link, NLM_F_CREATE | NLM_F_EXCL);
	rtnl_link_put(link);
	info->ifindex = error ? 0 : if_nametoindex(info->name);
	return error;
}

/* By netlink, since a container's /proc/sys is read-only. */
static int enable_forwarding(uint32_t ifindex)
{
	struct rtnl_link *link = rtnl_link_alloc();
	int error;

	rtnl_link_set_ifindex(link, (int)ifindex);
	error = rtnl_link_inet_set_conf(link, IPV4_DEVCONF_FORWARDING, 1)
			?: rtnl_link_change(netlink, link, link, 0);
	rtnl_link_put(link);
	return error;
}

static int add_address(int family, const struct link_info *info)
{
	AUTO_ADDR *local = ip_addr(family, info->addr, PREFIX);
	struct rtnl_addr *addr = rtnl_addr_alloc();
	int error;

	rtnl_addr_set_ifindex(addr, (int)info->ifindex);
	rtnl_addr_set_local(addr, local);
	rtnl_addr_set_flags(addr, family == AF_INET6 ? IFA_F_NODAD : 0);
	error = rtnl_addr_add(netlink, addr, 0);
	rtnl_addr_put(addr);
	return error;
}

static int add_neighbour(int family, uint32_t addr)
{
	AUTO_ADDR *ip = ip_addr(family, addr, 32);
	AUTO_ADDR *mac = mac_addr(addr);
	struct rtnl_neigh *neighbour = rtnl_neigh_alloc();
	int error;

	rtnl_neigh_set_ifindex(neighbour,
			       (int)links[next_hop_to(addr).link].ifindex);
	rtnl_neigh_set_dst(neighbour, ip);
	rtnl_neigh_set_lladdr(neighbour, mac);
	rtnl_neigh_set_state(neighbour, NUD_PERMANENT);
	error = rtnl_neigh_add(netlink, neighbour, NLM_F_CREATE);
	rtnl_neigh_put(neighbour);
	return error;
}

/* Host 0 is the default route, and a `via` of 0 deletes. */
static int set_route(int family, uint32_t host, uint32_t via)
{
	AUTO_ADDR *to = ip_addr(family, host, host ? 32 : 0);
	AUTO_ADDR *gateway = ip_addr(family, via, 32);
	struct rtnl_route *route = rtnl_route_alloc();
	int error;

	rtnl_route_set_dst(route, to);
	if (via) {
		struct rtnl_nexthop *nexthop = rtnl_route_nh_alloc();

		rtnl_route_nh_set_gateway(nexthop, gateway);
		rtnl_route_add_nexthop(route, nexthop);
	}
	rtnl_route_set_scope(route, RT_SCOPE_UNIVERSE);
	error = via ? rtnl_route_add(netlink, route, NLM_F_REPLACE)
		    : rtnl_route_delete(netlink, route, 0);
	rtnl_route_put(route);
	return error;
}

static void set_routes(uint32_t host, uint32_t via)
{
	assert_int_equal(set_route(AF_INET, host, via), 0);
	if (has_ipv6)
		assert_int_equal(set_route(AF_INET6, host, via), 0);
}

void route_host(uint32_t host, uint32_t via)
{
	size_t i = 0;

	while (i < route_count && routes[i].host != host)
		i++;
	assert_in_range(i, 0, ARRAY_SIZE(routes) - 1);
	set_routes(host, via);
	routes[i].host = host;
	routes[i].via = via;
	route_count += i == route_count;
}

void network_reset(void)
{
	while (route_count)
		set_routes(routes[--route_count].host, 0);
	route_host(FAR, C2);
	while (service_count)
		close(services[--service_count]);
}

void service_open(uint8_t protocol, uint16_t port)
{
	const bool tcp = protocol == IPPROTO_TCP;
	const struct sockaddr_in any = { .sin_family = AF_INET,
					 .sin_port = htons(port) };
	int *fd = &services[service_count];

	assert_in_range(service_count++, 0, ARRAY_SIZE(services) - 1);
	*fd = socket(AF_INET, tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
	must(bind(*fd, (const struct sockaddr *)&any, sizeof(any)));
	if (tcp)
		must(listen(*fd, 1));
}

static bool namespace_is_empty(void)
{
	struct if_nameindex *names = if_nameindex();
	const bool empty = names && names[0].if_name && !names[1].if_name;

	if (names)
		if_freenameindex(names);
	return empty;
}

static int add_family(int family)
{
	int error = 0;

	for (int i = 0; i < LINKS && !error; i++)
		error = add_address(family, &links[i]);
	for (size_t i = 0; i < ARRAY_SIZE(neighbours) && !error; i++)
		error = add_neighbour(family, neighbours[i]);
	return error ?: set_route(family, 0, GATEWAY);
}

/* Netlink cannot set this one, so a container must come with it on. */
static bool enable_forwarding6(const struct link_info *info)
{
	AUTO_CLOSE int fd = -1;
	char path[64], value;

	snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/forwarding",
		 info->name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		return write(fd, "1", 1) == 1;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, &value, 1) == 1 && value == '1';
}

void network_need_ipv6(void)
{
	if (!has_ipv6)
		fail_msg(
			"cannot forward IPv6: give the tests a writable /proc/sys, or a namespace with net.ipv6.conf.default.forwarding=1");
}

static int build(void)
{
	int error = nl_connect(netlink, NETLINK_ROUTE);

	has_ipv6 = true;
	for (int i = 0; i < LINKS && !error; i++) {
		error = add_veth(&links[i])
				?: enable_forwarding(links[i].ifindex);
		has_ipv6 &= enable_forwarding6(&links[i]);
	}
	if (error)
		return error;
	/* A tunnel's route is looked up as if from the loopback. */
	error = add_veth(&trunk) ?: enable_forwarding(LOOPBACK) ?: add_family(AF_INET);
	return error || !has_ipv6 ? error : add_family(AF_INET6);
}

bool network_create(void)
{
	int error;

	if (unshare(CLONE_NEWNET) && !namespace_is_empty()) {
		print_error(
			"cannot make a network namespace, and this one has interfaces besides lo: run as root, or in an empty namespace\n");
		return false;
	}
	netlink = nl_socket_alloc();
	error = build();
	if (error)
		print_error(
			"cannot build the test network, which takes CAP_NET_ADMIN and veth: %s\n",
			nl_geterror(error));
	return !error;
}

static void delete_veth(const struct link_info *info)
{
	struct rtnl_link *link = rtnl_link_alloc();

	rtnl_link_set_ifindex(link, (int)info->ifindex);
	if (info->ifindex)
		rtnl_link_delete(netlink, link);
	rtnl_link_put(link);
}

/* A container's namespace outlives the tests, and must stay empty. */
void network_destroy(void)
{
	for (int i = 0; i < LINKS; i++)
		delete_veth(&links[i]);
	delete_veth(&trunk);
	nl_socket_free(netlink);
}
