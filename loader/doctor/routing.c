// SPDX-License-Identifier: GPL-2.0-only
/* Whether the routes and addresses agree with the roles. */
#include "doctor/doctor.h"

#include "kernel/routes.h"

struct search {
	const struct exam *exam;
	bool found;
};

static bool is_wan(const struct exam *exam, uint32_t ifindex)
{
	for_each_item(wan, exam->wans)
		if ((*wan)->ifindex == ifindex)
			return true;
	return false;
}

static void note_default(const struct route *route, void *context)
{
	struct search *search = context;

	search->found |= !route->length && is_wan(search->exam, route->ifindex);
}

/* In any table, and with any metric. */
static bool a_wan_has_default(const struct exam *exam)
{
	struct search search = { .exam = exam };

	routes_walk(false, note_default, &search);
	return search.found;
}

/* Without NAT the roles matter little, and either side may have the default. */
static void check_roles(struct exam *exam, const struct device *lan,
			const struct device *wan)
{
	const char *command = NULL;
	struct word sign;

	if (exam->swapped || !look_swapped(&exam->site, lan, wan, &sign))
		return;
	exam->swapped = true;
	if (exam->wans.count == 1 && exam->lans.count < XNAT_MAX_LINKS)
		command = SAY(exam, "%s %s %s",
			      exam_list_lans(exam, "xnat load", lan),
			      QUOTE(exam, wan->name), QUOTE(exam, lan->name));
	FIND(exam, fault_if(!exam->site.settings->no_nat), "swapped",
	     .interface = lan->name,
	     .message = SAY(exam, "LAN and WAN look swapped: %s.", sign.text),
	     .remedy =
		     "Exchange lan and wan in the config file. On the command line the WAN goes last, after any other settings of yours.",
	     .command = command);
}

static void check_subnets(struct exam *exam, const struct device *lan,
			  const struct device *wan)
{
	if (network_subnets_overlap(exam->site.network, lan->ifindex,
				    wan->ifindex))
		FIND(exam, SEVERITY_FAULT, "subnets-overlap",
		     .interface = lan->name,
		     .message = SAY(
			     exam,
			     "%s and %s have overlapping subnets, so some hosts cannot be reached.",
			     lan->name, wan->name),
		     .remedy =
			     SAY(exam, "Give %s and its hosts another subnet.",
				 lan->name));
}

/* Matches of a pattern may be thousands, and often borrow one address. */
static bool is_named(const struct exam *exam, const struct device *device)
{
	const struct xnat_attachment *attachment =
		instance_attachment(exam->instance, device->ifindex);

	return attachment &&
	       !roster_has_found(&exam->instance->roster, attachment);
}

static void check_pairs(struct exam *exam, const struct device *lan)
{
	for_each_item(wan, exam->wans) {
		check_roles(exam, lan, *wan);
		if (is_named(exam, *wan))
			check_subnets(exam, lan, *wan);
	}
}

static void find_no_default(struct exam *exam)
{
	const struct device *wan = exam->wans.count ? *exam->wans.items : NULL;
	const bool needs_gateway = !wan || device_is_ethernet(wan);

	FIND(exam, fault_if(!exam->site.settings->no_nat), "no-default-route",
	     .message =
		     "There is no default route, so the Internet cannot be reached.",
	     .remedy =
		     needs_gateway
			     ? SAY(exam,
				   "Renew the DHCP lease, or run 'ip route add default via GATEWAY dev %s'.",
				   wan ? wan->name : "WAN")
			     : "Give pppd its option defaultroute, or add one:",
	     .command = needs_gateway ? NULL
				      : SAY(exam, "ip route add default dev %s",
					    QUOTE(exam, wan->name)));
}

static void find_stray_default(struct exam *exam, const struct device *uplink,
			       bool wan_has_one)
{
	FIND(exam, fault_if(!wan_has_one && !exam->site.settings->no_nat),
	     "default-route-not-wan", .interface = uplink->name,
	     .message = SAY(
		     exam,
		     "The default route leaves by %s, which is not a WAN of xnat's: what goes that way is not translated.",
		     uplink->name),
	     .remedy = "Route by a WAN instead, or make it one:",
	     .command =
		     SAY(exam, RELOAD " --wan %s", QUOTE(exam, uplink->name)));
}

/* Rules may send the LANs to a table that the router's own packets do not use. */
static void check_default_route(struct exam *exam)
{
	const struct device *uplink =
		network_device(exam->site.network, exam->site.uplink);

	if (exam->swapped || is_wan(exam, exam->site.uplink))
		return;
	if (uplink)
		find_stray_default(exam, uplink, a_wan_has_default(exam));
	else if (!a_wan_has_default(exam))
		find_no_default(exam);
}

void examine_routing(struct exam *exam)
{
	for_each_item(lan, exam->lans)
		if (is_named(exam, *lan))
			check_pairs(exam, *lan);
	/* A WAN that is missing has been found already, and explains it. */
	if (exam->wans.count || !exam->instance->loaded)
		check_default_route(exam);
}
