// SPDX-License-Identifier: GPL-2.0-only
/* Whether the LANs and WANs are there, up, and have what they need. */
#include "doctor/doctor.h"

#include "kernel/sysctl.h"

static const char *id_for(enum xnat_role role, const char *of_lan,
			  const char *of_wan)
{
	return role == XNAT_WAN ? of_wan : of_lan;
}

static void find_missing(struct exam *exam, const char *name,
			 enum xnat_role role)
{
	FIND(exam, SEVERITY_FAULT, id_for(role, "lan-missing", "wan-missing"),
	     .interface = name,
	     .message = SAY(exam, "There is no interface %s.", name),
	     .remedy =
		     "Start what makes it, such as pppd; xnat takes it up when it appears. If it has another name ('ip link' lists them), load with that.");
}

/* A LAN may have one host, which is switched off; and matches come and go. */
static void check_link(struct exam *exam,
		       const struct xnat_attachment *attachment,
		       const struct device *device)
{
	const bool is_wan = attachment->role == XNAT_WAN;
	const bool named =
		!roster_has_found(&exam->instance->roster, attachment);
	const char *id = id_for(attachment->role, "lan-down", "wan-down");

	if (!device->up)
		FIND(exam, fault_if(named), id, .interface = device->name,
		     .message = SAY(exam, "%s is down.", device->name),
		     .remedy = "Bring it up:",
		     .command = SAY(exam, "ip link set dev %s up",
				    QUOTE(exam, device->name)));
	else if (!device->has_carrier)
		FIND(exam, fault_if(named && is_wan), id,
		     .interface = device->name,
		     .message = SAY(exam, "%s has no carrier.", device->name),
		     .remedy =
			     "Check its cable, and what is at the other end.");
}

static void check_interface(struct exam *exam,
			    const struct interface_summary *interface)
{
	const struct xnat_attachment *attachment = interface->attachment;
	const struct network *network = exam->site.network;
	const struct device *device =
		network_device(network, interface->ifindex)
			?: network_device_named(network, attachment->name);

	if (device)
		check_link(exam, attachment, device);
	else
		find_missing(exam, attachment->name, attachment->role);
}

static void check_wan_patterns(struct exam *exam)
{
	const struct settings *settings = &exam->instance->settings;

	for (uint32_t i = 0; i < settings->interface_count; i++) {
		const struct interface *given = &settings->interfaces[i];

		if (!exam->wans.count && given->role == XNAT_WAN &&
		    is_pattern(given->name))
			find_missing(exam, given->name, XNAT_WAN);
	}
}

/* This asks the kernel, as a dead monitor leaves xnat with the old address. */
static void check_address(struct exam *exam, const struct device *wan)
{
	const struct settings *settings = &exam->instance->settings;

	if (settings->no_nat || settings->lengths.addresses ||
	    network_subnet(exam->site.network, wan->ifindex))
		return;
	FIND(exam, SEVERITY_FAULT, "wan-no-address", .interface = wan->name,
	     .message = SAY(
		     exam,
		     "%s has no IPv4 address, so nothing can be translated.",
		     wan->name),
	     .remedy = SAY(
		     exam,
		     "Start its DHCP client or pppd, or run 'ip address add ADDRESS/LENGTH dev %s'. NAT then starts by itself.",
		     wan->name));
}

static void check_forwarding_on(struct exam *exam, const struct device *device)
{
	if (sysctl_ipv4(device->name, "forwarding"))
		return;
	FIND(exam, fault_if(exam->instance->loaded), "forwarding-off",
	     .interface = device->name,
	     .message = SAY(exam, "Forwarding is off for what arrives on %s.",
			    device->name),
	     .remedy = "Turn it on:",
	     .command =
		     SAY(exam, "echo 1 >/proc/sys/net/ipv4/conf/%s/forwarding",
			 QUOTE(exam, device->name)));
}

static bool any_link_forwards(const struct exam *exam)
{
	for_each_item(lan, exam->lans)
		if (sysctl_ipv4((*lan)->name, "forwarding"))
			return true;
	for_each_item(wan, exam->wans)
		if (sysctl_ipv4((*wan)->name, "forwarding"))
			return true;
	return false;
}

static void check_forwarding(struct exam *exam)
{
	const bool loaded = exam->instance->loaded;

	if (!sysctl_ipv4("all", "forwarding") && !any_link_forwards(exam)) {
		FIND(exam, fault_if(loaded), "forwarding-off",
		     .message = "IPv4 forwarding is off.",
		     .remedy =
			     loaded ? "Turn it on, and see that /etc/sysctl.conf does not turn it off:"
				    : "'xnat load' turns it on, as does:",
		     .command = "sysctl -w net.ipv4.ip_forward=1");
		return;
	}
	for_each_item(lan, exam->lans)
		check_forwarding_on(exam, *lan);
	for_each_item(wan, exam->wans)
		check_forwarding_on(exam, *wan);
}

void examine_links(struct exam *exam)
{
	for_each_item(interface, exam->summary.interfaces)
		check_interface(exam, interface);
	check_wan_patterns(exam);
	for_each_item(wan, exam->wans)
		check_address(exam, *wan);
	check_forwarding(exam);
}
