// SPDX-License-Identifier: GPL-2.0-only
/* Whether the forward chains accept the inbound flows that xnat admits. */
#include <netinet/in.h>

#include "doctor/firewall_remedy.h"
#include "kernel/routes.h"

static void report_drop(struct doctor *doctor, const struct sample *sample,
			const struct culprit *culprit)
{
	const char *hosts =
		FORMAT(doctor, "%s", prefix_word(&sample->destination).text);
	const uint32_t mark = sample->mark;

	REPORT(doctor, SEVERITY_FAULT, "firewall-drops-inbound",
	       .interface = sample->out->name,
	       .message = FORMAT(
		       doctor,
		       "%s drops what xnat lets in to %s; 'ct status dnat' does not match that.",
		       name_culprit(doctor, culprit), hosts),
	       .remedy =
		       "Accept it, in your firewall's file too. To admit only some remote hosts, give the forward a from=PREFIX.",
	       .command =
		       mark ? accept_command(
				      doctor, culprit,
				      FORMAT(doctor, "meta mark & 0x%x != 0",
					     mark),
				      FORMAT(doctor, "-m mark --mark 0x%x/0x%x",
					     mark, mark))
			    : accept_command(
				      doctor, culprit,
				      FORMAT(doctor, "ip daddr %s", hosts),
				      FORMAT(doctor, "-d %s", hosts)));
}

/* Returns whether it gets in from some WAN. */
static bool check_inbound(struct doctor *doctor, struct sample sample)
{
	struct culprit culprit = {};

	sample.mark = sample.mark_mask = doctor->env.settings->mark;
	if (!sample.source.mask)
		sample.source = SAMPLE_REMOTE;
	for_each_item(wan, doctor->wans) {
		sample.in = *wan;
		if (!nft_eval_drops(&doctor->env.ruleset, &sample, &culprit))
			return true;
	}
	if (culprit.chain)
		report_drop(doctor, &sample, &culprit);
	return false;
}

static bool check_rule(struct doctor *doctor, const struct xnat_rule *rule)
{
	const struct sample sample = {
		.out = network_device(doctor->env.net,
				      routes_interface_to(rule->inside)),
		.source = rule->remote,
		.destination = { rule->inside, UINT32_MAX },
		.protocol = rule->protocol ?: IPPROTO_TCP,
		.port = rule->origin == XNAT_FORWARD ? rule->inside_first : 0,
	};

	return !sample.out || check_inbound(doctor, sample);
}

static bool check_cone(struct doctor *doctor, const struct device *lan)
{
	const struct address *subnet =
		network_subnet(doctor->env.net, lan->ifindex);
	struct sample sample = { .out = lan, .protocol = IPPROTO_UDP };

	if (!subnet)
		return true;
	sample.destination = prefix_of(subnet->addr, subnet->prefix_length);
	return check_inbound(doctor, sample);
}

/* One finding will do, as one rule is the remedy for all. */
void doctor_check_inbound(struct doctor *doctor)
{
	const struct settings *settings = doctor->env.settings;

	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (!check_rule(doctor, &settings->rules[i].match))
			return;
	if (settings->default_host &&
	    !check_rule(doctor, &(struct xnat_rule){
					.inside = settings->default_host }))
		return;
	if (settings->filtering != XNAT_FILTER_ADDRESS_PORT &&
	    doctor->lans.count)
		check_cone(doctor, doctor->lans.items[0]);
}
