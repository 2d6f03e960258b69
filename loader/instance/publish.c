// SPDX-License-Identifier: GPL-2.0-only
#include "instance/publish.h"

#include <bpf/bpf.h>

#include "datapath/clock.h"
#include "instance/modes.h"
#include "kernel/sysctl.h"

struct scene {
	const struct instance *instance;
	const struct network *network;
};

static uint8_t rp_filter_of(const struct device *device)
{
	const int32_t all = sysctl_ipv4("all", "rp_filter");
	const int32_t own = sysctl_ipv4(device->name, "rp_filter");

	return (uint8_t)(all > own ? all : own);
}

/* Returns whether it is a WAN with a new address. */
static int publish_link(const struct scene *scene,
			const struct xnat_attachment *attachment,
			const struct device *device, bool xdp_is_settled)
{
	const struct maps *maps = &scene->instance->maps;
	struct xnat_link old = {};
	struct xnat_link link = {
		.role = attachment->role,
		.ethernet = device_is_ethernet(device),
		.xdp_egress = xdp_is_settled &&
			      is_xdp_egress(scene->instance, device),
		.rp_filter = rp_filter_of(device),
	};
	int error;

	map_read(maps, MAP_LINKS, device->ifindex, &old);
	memcpy(link.mac, device->mac, sizeof(link.mac));
	link.addr = network_address(scene->network, device->ifindex, old.addr);
	if (memcmp(&link, &old, sizeof(link)) == 0)
		return 0;
	error = map_write(maps, MAP_LINKS, device->ifindex, &link);
	return error ? error
		     : link.role == XNAT_WAN && link.addr &&
			       link.addr != old.addr;
}

static bool is_address(const void *key, const void *context)
{
	const __be32 addr = *(const __be32 *)key;
	const struct network *network = context;

	for (size_t i = 0; i < network->address_count; i++)
		if (network->addresses[i].addr == addr)
			return true;
	return false;
}

static struct xnat_addr describe_address(const struct scene *scene,
					 const struct address *address)
{
	const struct xnat_attachment *attachment =
		instance_attachment(scene->instance, address->ifindex);

	return (struct xnat_addr){
		.ifindex = address->ifindex,
		.role = attachment ? attachment->role : XNAT_NO_ROLE,
	};
}

/* The instance's own interfaces go first, in case the map fills, and a WAN wins. */
static void publish_addresses(const struct scene *scene)
{
	static const enum xnat_role order[] = { XNAT_LAN, XNAT_WAN,
						XNAT_NO_ROLE };
	const struct network *network = scene->network;
	const struct maps *maps = &scene->instance->maps;

	map_prune(maps, MAP_ADDRS, is_address, network);
	for (size_t pass = 0; pass < ARRAY_SIZE(order); pass++) {
		for (size_t i = 0; i < network->address_count; i++) {
			const struct address *address = &network->addresses[i];
			const struct xnat_addr own =
				describe_address(scene, address);

			if (own.role == order[pass])
				bpf_map_update_elem(maps->fd[MAP_ADDRS],
						    &address->addr, &own,
						    BPF_ANY);
		}
	}
}

static bool is_other_device(const void *key, const void *context)
{
	const uint32_t ifindex = *(const uint32_t *)key;
	const struct scene *scene = context;
	const struct device *device = network_device(scene->network, ifindex);
	const struct xnat_attachment *attachment;

	for_each_attachment(attachment, scene->instance)
		if (!device || attachment->ifindex == ifindex ||
		    strcmp(attachment->name, device->name) == 0)
			return false;
	return true;
}

/*
 * An interface that appears while a WAN is missing may yet be renamed to it,
 * and so stays a stranger. So does one for which the map has no room.
 */
static void publish_others(const struct scene *scene, bool wan_is_missing)
{
	const struct maps *maps = &scene->instance->maps;
	const uint8_t present = 1;

	map_prune(maps, MAP_OTHERS, is_other_device, scene);
	for (size_t i = 0; !wan_is_missing && i < scene->network->device_count;
	     i++) {
		const uint32_t ifindex = scene->network->devices[i].ifindex;

		if (is_other_device(&ifindex, scene))
			bpf_map_update_elem(maps->fd[MAP_OTHERS], &ifindex,
					    &present, BPF_NOEXIST);
	}
}

static int publish_config(const struct scene *scene)
{
	const struct instance *instance = scene->instance;
	struct xnat_config config = { .secret = instance->record.secret };
	const struct xnat_attachment *attachment;
	bool wan_is_missing = false;
	size_t wans = 0;

	config_set_times(&config, &instance->settings);
	for_each_attachment(attachment, instance) {
		if (attachment->role != XNAT_WAN)
			continue;
		wan_is_missing |= !attachment->ifindex;
		config.wans[wans++] = attachment->ifindex ?: XNAT_NO_IFINDEX;
	}
	publish_others(scene, wan_is_missing);
	return map_write(&instance->maps, MAP_CONFIG, 0, &config);
}

int publish(const struct instance *instance, const struct network *network,
	    bool xdp_is_settled)
{
	const struct scene scene = { instance, network };
	const struct xnat_attachment *attachment;
	int renumbered = 0, error;

	publish_addresses(&scene);
	for_each_attachment(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);
		const int result = device ? publish_link(&scene, attachment,
							 device, xdp_is_settled)
					  : 0;

		if (result < 0)
			return result;
		renumbered |= result;
	}
	error = publish_config(&scene);
	return error ? error : renumbered;
}

static bool is_attached(const void *ifindex, const void *instance)
{
	return instance_attachment(instance, *(const uint32_t *)ifindex);
}

void publish_prune(const struct instance *instance)
{
	map_prune(&instance->maps, MAP_LINKS, is_attached, instance);
}
