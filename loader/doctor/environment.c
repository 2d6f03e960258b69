// SPDX-License-Identifier: GPL-2.0-only
/* Signs of a wrong setup, which `load` warns of and `doctor` reports. */
#include "doctor/environment.h"

#include "kernel/routes.h"
#include "topology/modes.h"
#include "util/report.h"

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
		    !takes_native_frames(instance->settings.mode, device))
			warn("native XDP cannot send to %s%s, so TC carries what leaves there",
			     device->name,
			     device->kind == KIND_VETH
				     ? " until its veth peer has GRO or XDP on"
				     : "");
	}
}
