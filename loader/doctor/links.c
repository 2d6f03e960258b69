// SPDX-License-Identifier: GPL-2.0-only
/* Whether the LANs and WANs are there, up, and have what they need. */
#include "doctor/doctor.h"

#include "kernel/sysctl.h"

static void report_missing(struct doctor *doctor, const char *name,
			   enum xnat_role role)
{
	REPORT(doctor, SEVERITY_FAULT,
	       role == XNAT_WAN ? "wan-missing" : "lan-missing",
	       .interface = name,
	       .message = FORMAT(
		       doctor,
		       "xnat is set to use %s, but no such interface exists, so no traffic passes through it.",
		       name),
	       .remedy =
		       "Start the program that creates it, such as pppd. xnat uses the interface as soon as it appears. If the name is wrong, find the right one with 'ip link', and load xnat with that.");
}

/* Not always a fault: a LAN's only host may be off, and pattern matches come and go. */
static void check_link(struct doctor *doctor,
		       const struct interface_summary *interface)
{
	const struct xnat_attachment *iface = interface->iface;
	const struct network *net = doctor->env.net;
	const struct device *dev =
		network_device(net, interface->ifindex)
			?: network_device_named(net, iface->name);
	const bool is_wan = iface->role == XNAT_WAN;
	const bool named =
		!iflist_is_discovered(&doctor->instance->iflist, iface);
	const char *id = is_wan ? "wan-down" : "lan-down";

	if (!dev)
		report_missing(doctor, iface->name, iface->role);
	else if (!dev->up)
		REPORT(doctor, fault_if(named), id, .interface = dev->name,
		       .message = FORMAT(
			       doctor,
			       "%s is down, so no traffic passes through it.",
			       dev->name),
		       .remedy = "Bring it up:",
		       .command = FORMAT(doctor, "ip link set dev %s up",
					 QUOTE(doctor, dev->name)));
	else if (!dev->has_carrier)
		REPORT(doctor, fault_if(named && is_wan), id,
		       .interface = dev->name,
		       .message = FORMAT(
			       doctor,
			       "%s has no link, so no traffic passes through it.",
			       dev->name),
		       .remedy =
			       "Check its cable, and the device at the other end.");
}

static void check_wan_patterns(struct doctor *doctor)
{
	const struct settings *settings = &doctor->instance->settings;

	for (uint32_t i = 0; i < settings->interface_count; i++) {
		const struct interface *given = &settings->interfaces[i];

		if (!doctor->wans.count && given->role == XNAT_WAN &&
		    is_pattern(given->name))
			report_missing(doctor, given->name, XNAT_WAN);
	}
}

/* This asks the kernel, as a dead monitor leaves xnat with the old address. */
static void check_address(struct doctor *doctor, const struct device *wan)
{
	const struct settings *settings = &doctor->instance->settings;

	if (settings->no_nat || settings->lengths.addresses ||
	    network_subnet(doctor->env.net, wan->ifindex))
		return;
	REPORT(doctor, SEVERITY_FAULT, "wan-no-address", .interface = wan->name,
	       .message = FORMAT(
		       doctor,
		       "The WAN %s has no IPv4 address, so xnat cannot translate the traffic that leaves through it.",
		       wan->name),
	       .remedy = FORMAT(
		       doctor,
		       "Start its DHCP client or pppd, or run 'ip address add ADDRESS/LENGTH dev %s'. xnat starts translating as soon as the address appears.",
		       wan->name));
}

static void check_forwarding_on(struct doctor *doctor, const struct device *dev)
{
	if (sysctl_ipv4(dev->name, "forwarding"))
		return;
	REPORT(doctor, fault_if(doctor->instance->loaded), "forwarding-off",
	       .interface = dev->name,
	       .message = FORMAT(
		       doctor,
		       "IPv4 forwarding is off on %s, so the kernel does not route the packets that arrive there.",
		       dev->name),
	       .remedy = "Turn it on:",
	       .command = FORMAT(
		       doctor, "echo 1 >/proc/sys/net/ipv4/conf/%s/forwarding",
		       QUOTE(doctor, dev->name)));
}

static bool any_link_forwards(const struct doctor *doctor)
{
	for_each_item(lan, doctor->lans)
		if (sysctl_ipv4((*lan)->name, "forwarding"))
			return true;
	for_each_item(wan, doctor->wans)
		if (sysctl_ipv4((*wan)->name, "forwarding"))
			return true;
	return false;
}

static void check_forwarding(struct doctor *doctor)
{
	const bool loaded = doctor->instance->loaded;

	if (!sysctl_ipv4("all", "forwarding") && !any_link_forwards(doctor)) {
		REPORT(doctor, fault_if(loaded), "forwarding-off",
		       .message =
			       "IPv4 forwarding is off, so the kernel does not route packets between the LAN and the WAN.",
		       .remedy =
			       loaded ? "Check that /etc/sysctl.conf does not turn it off, and turn it on:"
				      : "'xnat load' turns it on. To do that yourself, run:",
		       .command = "sysctl -w net.ipv4.ip_forward=1");
		return;
	}
	for_each_item(lan, doctor->lans)
		check_forwarding_on(doctor, *lan);
	for_each_item(wan, doctor->wans)
		check_forwarding_on(doctor, *wan);
}

void doctor_check_links(struct doctor *doctor)
{
	for_each_item(interface, doctor->summary.interfaces)
		check_link(doctor, interface);
	check_wan_patterns(doctor);
	for_each_item(wan, doctor->wans)
		check_address(doctor, *wan);
	check_forwarding(doctor);
}
