// SPDX-License-Identifier: GPL-2.0-only
/* Whether the gateways and the port forwards' targets can be reached. */
#include "doctor/next_hops.h"

#include <linux/rtnetlink.h>

#include "config/rules.h"
#include "kernel/routes.h"
#include "util/report.h"

/* A host that a setting lets inbound flows reach. */
struct target {
	__be32 addr;
	const struct rule
		*rule; /* the first that names it; NULL for default-host */
	size_t probe; /* of its next hop */
};

struct survey {
	struct doctor *doctor;
	VECTOR(struct arp_probe) probes;
	VECTOR(struct target) targets;
};

static void survey_free(struct survey *survey)
{
	VECTOR_FREE(survey->probes);
	VECTOR_FREE(survey->targets);
}

bool next_hop_fails(const struct arp_probe *probe)
{
	return probe->result == ARP_SILENT || probe->result == ARP_WRONG_ENTRY;
}

struct finding next_hop_finding(struct doctor *doctor,
				const struct arp_probe *probe, const char *id,
				const char *who)
{
	const struct word addr = address_word(probe->addr);
	const char *name = probe->dev->name;

	if (probe->result == ARP_WRONG_ENTRY)
		return (struct finding){
			.id = "neighbour-wrong",
			.interface = name,
			.message = FORMAT(
				doctor,
				"%s %s on %s answers ARP with another MAC address than the router's static entry has, so packets do not reach it.",
				who, addr.text, name),
			.remedy = "Delete the entry:",
			.command =
				FORMAT(doctor, "ip neighbour delete %s dev %s",
				       addr.text, QUOTE(doctor, name)),
		};
	return (struct finding){
		.id = id,
		.interface = name,
		.message = FORMAT(
			doctor,
			"%s %s does not answer ARP on %s, so packets do not reach it.",
			who, addr.text, name),
		.remedy = FORMAT(
			doctor,
			"Check that it is switched on, that it is connected to %s, and that it still has this address.",
			name),
	};
}

/* Returns its place in the list. */
static size_t add_probe(struct survey *survey, const struct device *dev,
			__be32 addr)
{
	for_each_item(probe, survey->probes)
		if (probe->dev == dev && probe->addr == addr)
			return (size_t)(probe - survey->probes.items);
	survey->doctor->findings.out_of_memory |= !VECTOR_PUSH(
		survey->probes, (struct arp_probe){ .dev = dev, .addr = addr });
	return survey->probes.count - 1;
}

/* A WAN that is down has been found already. */
static void add_gateway(const struct route *route, void *ctx)
{
	struct survey *survey = ctx;
	const struct device *dev =
		network_device(survey->doctor->env.net, route->ifindex);

	if (!route->length && route->gateway && dev && dev->has_carrier &&
	    doctor_is_wan(survey->doctor, route->ifindex))
		add_probe(survey, dev, route->gateway);
}

static const char *name_target(struct doctor *doctor,
			       const struct target *target)
{
	return target->rule ? FORMAT(doctor, "The %s %s",
				     target->rule->match.origin == XNAT_FORWARD
					     ? "port forward"
					     : "mapping",
				     rule_word(target->rule).text)
			    : "The default-host setting";
}

struct finding stray_target_finding(struct doctor *doctor, __be32 addr,
				    const char *setting)
{
	return (struct finding){
		.id = "forward-no-lan",
		.message = FORMAT(
			doctor,
			"%s points at %s, which is on no LAN, so nothing that it admits arrives.",
			setting, address_word(addr).text),
		.remedy =
			"Correct the address in xnat's settings. If the host is behind another router, add a route to it through a LAN.",
	};
}

static void add_target(struct survey *survey, struct target target)
{
	struct doctor *doctor = survey->doctor;
	struct route_answer route;
	const struct device *dev;

	for_each_item(known, survey->targets)
		if (known->addr == target.addr)
			return;
	route = routes_lookup(&(struct route_query){ .to = target.addr });
	dev = network_device(doctor->env.net, route.ifindex);
	target.probe = SIZE_MAX;
	if (!dev || doctor_is_wan(doctor, route.ifindex))
		findings_add(
			&doctor->findings,
			stray_target_finding(doctor, target.addr,
					     name_target(doctor, &target)));
	else if (route.type == RTN_UNICAST)
		target.probe =
			add_probe(survey, dev, route.gateway ?: target.addr);
	doctor->findings.out_of_memory |= !VECTOR_PUSH(survey->targets, target);
}

static void add_targets(struct survey *survey)
{
	const struct settings *settings = survey->doctor->env.settings;

	for (uint32_t i = 0; i < settings->rule_count; i++)
		add_target(survey,
			   (struct target){
				   .addr = settings->rules[i].match.inside,
				   .rule = &settings->rules[i] });
	if (settings->default_host)
		add_target(survey,
			   (struct target){ .addr = settings->default_host });
}

/* A backup may be off, and so may the WAN of a router that routes by other tables. */
static void report_gateway(struct doctor *doctor, const struct arp_probe *probe)
{
	struct finding finding = next_hop_finding(
		doctor, probe, "gateway-silent", "The gateway");

	finding.severity = fault_if(!doctor->env.uplink ||
				    doctor->env.uplink == probe->dev->ifindex);
	findings_add(&doctor->findings, finding);
}

/* A host may well be switched off. */
static void report_target(struct doctor *doctor, const struct target *target,
			  const struct arp_probe *probe)
{
	struct finding finding = next_hop_finding(
		doctor, probe, "forward-silent",
		FORMAT(doctor, "%s cannot work now. %s",
		       name_target(doctor, target),
		       probe->addr == target->addr
			       ? "Its target"
			       : "The router before its target,"));

	finding.severity = fault_if(probe->result == ARP_WRONG_ENTRY);
	findings_add(&doctor->findings, finding);
}

int doctor_check_next_hops(struct doctor *doctor)
{
	struct survey survey CLEANUP(survey_free) = { .doctor = doctor };
	size_t gateways;
	int error;

	if (doctor->swapped)
		return 0;
	error = routes_walk(false, add_gateway, &survey);
	gateways = survey.probes.count;
	add_targets(&survey);
	error = error
			?: neighbours_probe(doctor->env.net,
					    survey.probes.items,
					    survey.probes.count);
	if (error)
		return error;
	for (size_t i = 0; i < gateways; i++)
		if (next_hop_fails(&survey.probes.items[i]))
			report_gateway(doctor, &survey.probes.items[i]);
	for_each_item(target, survey.targets)
		if (target->probe < survey.probes.count &&
		    next_hop_fails(&survey.probes.items[target->probe]))
			report_target(doctor, target,
				      &survey.probes.items[target->probe]);
	return 0;
}
