// SPDX-License-Identifier: GPL-2.0-only
/* Whether the forward chains pass the LANs' connections, and their answers. */
#include <netinet/in.h>

#include "doctor/firewall_remedy.h"
#include "kernel/routes.h"
#include "util/report.h"

/* What the firewall does with a LAN's new connections. */
struct lan_result {
	bool is_lan;
	const struct device *wan; /* one that they get out by, or NULL */
	struct xnat_prefix hosts; /* that get out */
	struct culprit culprit; /* the rule that drops the first that do not */
};

struct outbound_probe {
	struct doctor *doctor;
	struct lan_result *results; /* one for each of the network's devices */
	size_t open;
};

static struct lan_result *result_of(const struct outbound_probe *probe,
				    const struct device *dev)
{
	return &probe->results[dev - probe->doctor->env.net->devices.items];
}

static void try_outbound(struct outbound_probe *probe, const struct device *lan,
			 struct xnat_prefix hosts)
{
	struct lan_result *result = result_of(probe, lan);
	struct environment *env = &probe->doctor->env;

	for_each_item(wan, probe->doctor->wans) {
		const struct sample sample =
			sample_outbound(lan, *wan, hosts, env->settings->mark);
		struct culprit culprit;

		if (result->wan)
			return;
		if (!nft_eval_drops(&env->ruleset, &sample, &culprit)) {
			*result = (struct lan_result){ true, *wan, hosts, {} };
			probe->open++;
		} else if (!result->culprit.chain) {
			result->culprit = culprit;
		}
	}
}

/* The hosts may all lie behind another router. */
static void try_route(const struct route *route, void *ctx)
{
	struct outbound_probe *probe = ctx;
	const struct device *dev =
		network_device(probe->doctor->env.net, route->ifindex);

	if (dev && result_of(probe, dev)->is_lan)
		try_outbound(probe, dev,
			     prefix_of(route->addr.word[0], route->length));
}

static int probe_lans(struct outbound_probe *probe)
{
	for_each_item(lan, probe->doctor->lans) {
		const struct address *subnet =
			network_subnet(probe->doctor->env.net, (*lan)->ifindex);

		result_of(probe, *lan)->is_lan = true;
		if (subnet)
			try_outbound(
				probe, *lan,
				prefix_of(subnet->addr, subnet->prefix_length));
	}
	return probe->open == probe->doctor->lans.count
		       ? 0
		       : routes_walk(false, try_route, probe);
}

/* A rule that blocks one LAN, while another gets out, is probably intended. */
static void report_drop(const struct outbound_probe *probe,
			const struct device *lan, const struct culprit *culprit)
{
	struct doctor *doctor = probe->doctor;
	const char *wan = doctor->wans.items[0]->name;
	const bool meant = culprit->rule && probe->open;

	REPORT(doctor, fault_if(!meant), "firewall-drops",
	       .interface = lan->name,
	       .message = FORMAT(
		       doctor,
		       "%s drops new connections from %s to the Internet.",
		       name_culprit(doctor, culprit), lan->name),
	       .remedy =
		       "Unless that is meant, accept them, in your firewall's file too:",
	       .command = accept_command(
		       doctor, culprit,
		       FORMAT(doctor, "iifname \"%s\" oifname \"%s\"",
			      lan->name, wan),
		       FORMAT(doctor, "-i %s -o %s", QUOTE(doctor, lan->name),
			      QUOTE(doctor, wan))));
}

static bool check_answers(struct doctor *doctor, const struct device *lan,
			  const struct lan_result *result)
{
	const struct sample answer = {
		.in = result->wan,
		.out = lan,
		.source = SAMPLE_REMOTE,
		.destination = result->hosts,
		.protocol = IPPROTO_TCP,
		.mark_mask = doctor->env.settings->mark,
		.is_answer = true,
	};
	struct culprit culprit;

	if (!nft_eval_drops(&doctor->env.ruleset, &answer, &culprit))
		return true;
	REPORT(doctor, SEVERITY_FAULT, "firewall-drops-answers",
	       .interface = lan->name,
	       .message = FORMAT(doctor,
				 "%s drops the answers to connections from %s.",
				 name_culprit(doctor, &culprit), lan->name),
	       .remedy = "Accept them, in your firewall's file too:",
	       .command = accept_command(
		       doctor, &culprit, "ct state established,related",
		       "-m conntrack --ctstate ESTABLISHED,RELATED"));
	return false;
}

int doctor_check_outbound(struct doctor *doctor)
{
	struct lan_result *results =
		calloc(doctor->env.net->devices.count, sizeof(*results));
	struct outbound_probe probe = { .doctor = doctor, .results = results };
	bool answers_pass = true;
	int error;

	if (!results)
		return fail_with(-ENOMEM, "cannot try the firewall");
	error = probe_lans(&probe);
	for_each_item(lan, doctor->lans) {
		const struct lan_result *result = result_of(&probe, *lan);

		if (result->culprit.chain)
			report_drop(&probe, *lan, &result->culprit);
		else if (result->wan && answers_pass)
			answers_pass = check_answers(doctor, *lan, result);
	}
	free(results);
	return error;
}
