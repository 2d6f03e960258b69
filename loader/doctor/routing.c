// SPDX-License-Identifier: GPL-2.0-only
/* Whether the routes and addresses agree with the roles. */
#include "doctor/doctor.h"

#include "kernel/routes.h"

struct search {
	const struct doctor *doctor;
	bool found;
};

bool doctor_is_wan(const struct doctor *doctor, uint32_t ifindex)
{
	for_each_item(wan, doctor->wans)
		if ((*wan)->ifindex == ifindex)
			return true;
	return false;
}

static void match_default(const struct route *route, void *ctx)
{
	struct search *search = ctx;

	search->found |=
		!route->length && doctor_is_wan(search->doctor, route->ifindex);
}

/* In any table, and with any metric. */
static bool a_wan_has_default(const struct doctor *doctor)
{
	struct search search = { .doctor = doctor };

	routes_walk(false, match_default, &search);
	return search.found;
}

/* Without NAT the roles matter little, and either side may have the default. */
static void check_roles(struct doctor *doctor, const struct device *lan,
			const struct device *wan)
{
	struct word sign;

	if (doctor->swapped ||
	    !roles_look_swapped(&doctor->env, lan, wan, &sign))
		return;
	doctor->swapped = true;
	REPORT(doctor, fault_if(!doctor->env.settings->no_nat), "swapped",
	       .interface = lan->name,
	       .message = FORMAT(
		       doctor,
		       "The LAN and the WAN look swapped: %s. If they are, xnat treats the Internet as your LAN.",
		       sign.text),
	       .remedy =
		       "Swap the lan and wan settings in your config file. Or run 'xnat load' with any other settings that you use, and name the WAN last.",
	       .command = doctor_load_command(doctor, lan));
}

static void check_subnets(struct doctor *doctor, const struct device *lan,
			  const struct device *wan)
{
	if (network_subnets_overlap(doctor->env.net, lan->ifindex,
				    wan->ifindex))
		REPORT(doctor, SEVERITY_FAULT, "subnets-overlap",
		       .interface = lan->name,
		       .message = FORMAT(
			       doctor,
			       "The LAN %s and the WAN %s have overlapping subnets, so some hosts cannot be reached.",
			       lan->name, wan->name),
		       .remedy = FORMAT(doctor,
					"Give %s and its hosts another subnet.",
					lan->name));
}

/* Matches of a pattern may be thousands, and often borrow one address. */
static bool is_named(const struct doctor *doctor, const struct device *dev)
{
	const struct xnat_attachment *iface =
		instance_iface(doctor->instance, dev->ifindex);

	return iface && !iflist_is_discovered(&doctor->instance->iflist, iface);
}

static void report_no_default(struct doctor *doctor)
{
	const struct device *wan =
		doctor->wans.count ? *doctor->wans.items : NULL;
	const bool needs_gateway = !wan || device_is_ethernet(wan);

	REPORT(doctor, fault_if(!doctor->env.settings->no_nat),
	       "no-default-route",
	       .message =
		       "There is no default route, so LAN hosts cannot reach the Internet.",
	       .remedy =
		       needs_gateway
			       ? FORMAT(doctor,
					"Renew the DHCP lease, or run 'ip route add default via GATEWAY dev %s'.",
					wan ? wan->name : "WAN")
			       : "Add 'defaultroute' to pppd's options, or add the route yourself:",
	       .command = needs_gateway ? NULL
					: FORMAT(doctor,
						 "ip route add default dev %s",
						 QUOTE(doctor, wan->name)));
}

static void report_other_default(struct doctor *doctor,
				 const struct device *uplink, bool wan_has_one)
{
	REPORT(doctor, fault_if(!wan_has_one && !doctor->env.settings->no_nat),
	       "default-route-not-wan", .interface = uplink->name,
	       .message = FORMAT(
		       doctor,
		       "The default route uses %s, which is not one of xnat's WANs, so xnat does not translate the traffic that takes this route.",
		       uplink->name),
	       .remedy =
		       "Move the default route to a WAN, or make this interface a WAN:",
	       .command = FORMAT(doctor, RELOAD " --wan %s",
				 QUOTE(doctor, uplink->name)));
}

/* Rules may send the LANs to a table that the router's own packets do not use. */
static void check_default_route(struct doctor *doctor)
{
	const struct device *uplink =
		network_device(doctor->env.net, doctor->env.uplink);

	if (doctor->swapped || doctor_is_wan(doctor, doctor->env.uplink))
		return;
	if (uplink)
		report_other_default(doctor, uplink, a_wan_has_default(doctor));
	else if (!a_wan_has_default(doctor))
		report_no_default(doctor);
}

void doctor_check_routing(struct doctor *doctor)
{
	for_each_item(lan, doctor->lans) {
		if (!is_named(doctor, *lan))
			continue;
		for_each_item(wan, doctor->wans) {
			check_roles(doctor, *lan, *wan);
			if (is_named(doctor, *wan))
				check_subnets(doctor, *lan, *wan);
		}
	}
	/* A WAN that is missing has been found already, and explains it. */
	if (doctor->wans.count || !doctor->instance->loaded)
		check_default_route(doctor);
}
