// SPDX-License-Identifier: GPL-2.0-only
#include "apply/preflight.h"

#include <arpa/inet.h>
#include <sys/sysinfo.h>

#include <linux/if_arp.h>

#include "kernel/driver.h"
#include "kernel/routes.h"
#include "kernel/xdp.h"
#include "topology/modes.h"
#include "topology/paths.h"
#include "util/report.h"

/* A flow's slot, halves and binding, with a 64-bit kernel's overhead. */
#define BYTES_PER_FLOW 640
#define MEMORY_PER_DEFAULT_FLOW 4096
#define FEWEST_DEFAULT_FLOWS 1024
#define MOST_DEFAULT_FLOWS 262144

/* Those whose packets start with an Ethernet header, or with none. */
bool device_is_supported(const struct device *device)
{
	switch (device->arp_type) {
	case ARPHRD_ETHER:
	case ARPHRD_PPP:
	case ARPHRD_NONE:
	case ARPHRD_RAWIP:
	case ARPHRD_TUNNEL:
	case ARPHRD_TUNNEL6:
	case ARPHRD_SIT:
		return true;
	default:
		/* With many far ends, GRE builds its header ahead of xnat's filter. */
		return device->kind == KIND_GRE &&
		       is_unicast(device->gre.remote);
	}
}

static int vet_device(const struct settings *settings,
		      const struct network *network,
		      const struct device *device)
{
	const struct device *master = network_device(network, device->master);
	struct xdp_state xdp;
	struct driver driver;

	if (!device_is_supported(device))
		return fail(
			-EINVAL,
			"%s is not an Ethernet, PPP or plain IP interface, or a tunnel with one far end",
			device->name);
	if (master)
		return fail(-EINVAL, "%s is a port of %s; name %s instead",
			    device->name, master->name, master->name);
	if (settings->mode == XNAT_MODE_TC || !device_is_ethernet(device) ||
	    device_has_layers(device))
		return 0;
	driver_query(device, &driver);
	if (settings->mode == XNAT_MODE_NATIVE && driver.certain &&
	    !driver.runs_xdp)
		return fail(
			-EOPNOTSUPP,
			"%s: its driver has no native XDP; use --mode generic or auto",
			device->name);
	xdp_query(device, &xdp);
	if (xdp.other_id)
		return fail(
			-EBUSY,
			"%s already runs another XDP program (%s, id %u); remove it, or use --mode tc",
			device->name, xdp.other_name, xdp.other_id);
	return 0;
}

int vet_interfaces(const struct settings *settings,
		   const struct network *network)
{
	int error = 0;

	for (uint32_t i = 0; i < settings->interface_count && !error; i++) {
		const char *name = settings->interfaces[i].name;
		const struct device *device =
			network_device_named(network, name);

		if (device)
			error = vet_device(settings, network, device);
		else if (!is_pattern(name) && !settings->wait)
			error = fail(
				-ENODEV,
				"no such interface: %s ('ip link' lists them; --wait starts without it)",
				name);
	}
	return error;
}

static uint64_t total_memory(void)
{
	struct sysinfo info = {};

	sysinfo(&info);
	return (uint64_t)info.totalram * info.mem_unit;
}

uint32_t affordable_flows(void)
{
	const uint64_t most = total_memory() / MEMORY_PER_DEFAULT_FLOW;
	uint32_t flows = MOST_DEFAULT_FLOWS;

	while (flows > most && flows > FEWEST_DEFAULT_FLOWS)
		flows /= 2;
	return flows;
}

uint32_t max_flows_for(const struct settings *settings)
{
	if (settings->stateless)
		return 0;
	return settings->max_flows ?: affordable_flows();
}

/* The kernel would sooner kill processes than refuse the maps. */
int vet_memory(uint32_t max_flows)
{
	const uint64_t most = total_memory() / 2 / BYTES_PER_FLOW;

	if (max_flows > most)
		return fail(
			-ENOMEM,
			"max-flows: %u would take over half of this machine's memory; the limit here is %ju",
			max_flows, (uintmax_t)most);
	return 0;
}

static bool is_private(__be32 addr)
{
	const uint32_t host = ntohl(addr);

	return host >> 24 == 10 || host >> 20 == 0xac1 || host >> 16 == 0xc0a8;
}

bool look_swapped(const struct site *site, const struct device *lan,
		  const struct device *wan, struct word *sign)
{
	const __be32 lan_addr = network_address(site->network, lan->ifindex, 0);

	*sign = (struct word){};
	if (site->uplink == lan->ifindex)
		word_add(sign, "the default route is on %s, not %s", lan->name,
			 wan->name);
	else if (!site->uplink && !site->settings->no_nat && lan_addr &&
		 !is_private(lan_addr) &&
		 is_private(network_address(site->network, wan->ifindex, 0)))
		word_add(sign, "%s has a public address and %s a private one",
			 lan->name, wan->name);
	return *sign->text;
}

bool is_shadowed(struct site *site, const struct device *lan,
		 const struct device *wan, struct blame *blame)
{
	const struct address *subnet =
		network_subnet(site->network, lan->ifindex);
	const struct sample sample = sample_outbound(
		lan, wan,
		subnet ? prefix_of(subnet->addr, subnet->prefix_length)
		       : prefix_of(0, 0),
		site->settings->mark);

	return trial_translates(&site->ruleset, &sample, blame);
}

void site_read(struct site *site, const struct settings *settings,
	       const struct network *network)
{
	site->settings = settings;
	site->network = network;
	site->uplink = routes_uplink();
	site->rules_are_read = ruleset_read(&site->ruleset);
}

void site_free(struct site *site)
{
	ruleset_free(&site->ruleset);
}

static void warn_if_swapped(const struct site *site, const struct device *lan,
			    const struct device *wan)
{
	struct word sign;

	if (look_swapped(site, lan, wan, &sign))
		warn("LAN and WAN look swapped: %s; the WAN goes last",
		     sign.text);
}

/* RFC 4787 REQ-7: the kernel has one routing table for both sides. */
static void warn_if_overlapping(const struct network *network,
				const struct device *lan,
				const struct device *wan)
{
	if (network_subnets_overlap(network, lan->ifindex, wan->ifindex))
		warn("%s and %s have overlapping subnets, so some hosts cannot be reached; renumber the LAN",
		     lan->name, wan->name);
}

static bool warn_if_shadowed(struct site *site, const struct device *lan,
			     const struct device *wan)
{
	struct blame blame;

	if (!is_shadowed(site, lan, wan, &blame))
		return false;
	warn("a masquerade or SNAT rule in table %s, chain %s shadows xnat: what it translates from %s stays in the kernel; remove it",
	     blame.chain->table->name, blame.chain->name, lan->name);
	return true;
}

static void warn_of_lan(const struct instance *instance, struct site *site,
			const struct device *lan)
{
	const struct network *network = site->network;

	for (size_t i = 0; i < instance->roster.named; i++) {
		const struct xnat_attachment *attachment =
			&instance->roster.items[i];
		const struct device *wan =
			network_device(network, attachment->ifindex);

		if (!wan || attachment->role != XNAT_WAN)
			continue;
		warn_if_swapped(site, lan, wan);
		warn_if_overlapping(network, lan, wan);
		if (warn_if_shadowed(site, lan, wan))
			return;
	}
}

void warn_of_doubts(const struct instance *instance,
		    const struct network *network)
{
	struct site site AUTO_SITE = {};

	site_read(&site, &instance->settings, network);
	for_each_attachment(attachment, instance) {
		const struct device *device =
			network_device(network, attachment->ifindex);

		if (!device)
			continue;
		if (attachment->role == XNAT_LAN &&
		    !roster_has_found(&instance->roster, attachment))
			warn_of_lan(instance, &site, device);
		if (attachment->mode == XNAT_MODE_NATIVE &&
		    !takes_native_frames(instance, device))
			warn("native XDP cannot send to %s%s, so TC carries what leaves there",
			     device->name,
			     device->kind == KIND_VETH
				     ? " until its veth peer has GRO or XDP on"
				     : "");
	}
}
