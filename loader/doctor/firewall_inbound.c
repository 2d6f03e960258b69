// SPDX-License-Identifier: GPL-2.0-only
/* Whether the forward chains pass what xnat lets in unasked. */
#include <netinet/in.h>

#include "doctor/firewall_remedy.h"
#include "kernel/routes.h"

static void find_unwelcome(struct exam *exam, const struct sample *sample,
			   const struct blame *blame)
{
	const char *hosts =
		SAY(exam, "%s", prefix_word(&sample->destination).text);
	const uint32_t mark = sample->mark;

	FIND(exam, SEVERITY_FAULT, "firewall-drops-inbound",
	     .interface = sample->out->name,
	     .message = SAY(
		     exam,
		     "%s drops what xnat lets in to %s; 'ct status dnat' does not match that.",
		     name_culprit(exam, blame), hosts),
	     .remedy =
		     "Accept it, in your firewall's file too. To admit only some remote hosts, give the forward a from=PREFIX.",
	     .command = mark ? accept_command(
				       exam, blame,
				       SAY(exam, "meta mark & 0x%x != 0", mark),
				       SAY(exam, "-m mark --mark 0x%x/0x%x",
					   mark, mark))
			     : accept_command(exam, blame,
					      SAY(exam, "ip daddr %s", hosts),
					      SAY(exam, "-d %s", hosts)));
}

/* Returns whether it gets in from some WAN. */
static bool check_inbound(struct exam *exam, struct sample sample)
{
	struct blame blame = {};

	sample.mark = sample.mark_mask = exam->site.settings->mark;
	if (!sample.source.mask)
		sample.source = SAMPLE_REMOTE;
	for_each_item(wan, exam->wans) {
		sample.in = *wan;
		if (!trial_drops(&exam->site.ruleset, &sample, &blame))
			return true;
	}
	if (blame.chain)
		find_unwelcome(exam, &sample, &blame);
	return false;
}

static bool check_rule(struct exam *exam, const struct xnat_rule *rule)
{
	const struct sample sample = {
		.out = network_device(exam->site.network,
				      routes_interface_to(rule->inside)),
		.source = rule->remote,
		.destination = { rule->inside, UINT32_MAX },
		.protocol = rule->protocol ?: IPPROTO_TCP,
		.port = rule->origin == XNAT_FORWARD ? rule->inside_first : 0,
	};

	return !sample.out || check_inbound(exam, sample);
}

static bool check_cone(struct exam *exam, const struct device *lan)
{
	const struct address *subnet =
		network_subnet(exam->site.network, lan->ifindex);
	struct sample sample = { .out = lan, .protocol = IPPROTO_UDP };

	if (!subnet)
		return true;
	sample.destination = prefix_of(subnet->addr, subnet->prefix_length);
	return check_inbound(exam, sample);
}

/* One finding will do, as one rule is the remedy for all. */
void examine_inbound(struct exam *exam)
{
	const struct settings *settings = exam->site.settings;

	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (!check_rule(exam, &settings->rules[i].match))
			return;
	if (settings->default_host &&
	    !check_rule(exam, &(struct xnat_rule){
				      .inside = settings->default_host }))
		return;
	if (settings->filtering != XNAT_FILTER_ADDRESS_PORT && exam->lans.count)
		check_cone(exam, exam->lans.items[0]);
}
