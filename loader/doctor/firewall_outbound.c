// SPDX-License-Identifier: GPL-2.0-only
/* Whether the forward chains pass the LANs' connections, and their answers. */
#include <netinet/in.h>

#include "doctor/firewall_remedy.h"
#include "kernel/routes.h"
#include "util/report.h"

/* How a LAN's new connections fare. */
struct passage {
	bool is_lan;
	const struct device *wan; /* one that they get out by, or NULL */
	struct xnat_prefix hosts; /* that do */
	struct blame blame; /* for the first that do not */
};

struct survey {
	struct exam *exam;
	struct passage *passages; /* one for each of the network's devices */
	size_t open;
};

static struct passage *passage_of(const struct survey *survey,
				  const struct device *device)
{
	return &survey->passages[device -
				 survey->exam->site.network->devices.items];
}

static void try_outbound(struct survey *survey, const struct device *lan,
			 struct xnat_prefix hosts)
{
	struct passage *passage = passage_of(survey, lan);
	struct site *site = &survey->exam->site;

	for_each_item(wan, survey->exam->wans) {
		const struct sample sample =
			sample_outbound(lan, *wan, hosts, site->settings->mark);
		struct blame blame;

		if (passage->wan)
			return;
		if (!trial_drops(&site->ruleset, &sample, &blame)) {
			*passage = (struct passage){ true, *wan, hosts, {} };
			survey->open++;
		} else if (!passage->blame.chain) {
			passage->blame = blame;
		}
	}
}

/* The hosts may all lie behind another router. */
static void try_route(const struct route *route, void *context)
{
	struct survey *survey = context;
	const struct device *device =
		network_device(survey->exam->site.network, route->ifindex);

	if (device && passage_of(survey, device)->is_lan)
		try_outbound(survey, device,
			     prefix_of(route->addr.word[0], route->length));
}

static int survey_lans(struct survey *survey)
{
	for_each_item(lan, survey->exam->lans) {
		const struct address *subnet = network_subnet(
			survey->exam->site.network, (*lan)->ifindex);

		passage_of(survey, *lan)->is_lan = true;
		if (subnet)
			try_outbound(
				survey, *lan,
				prefix_of(subnet->addr, subnet->prefix_length));
	}
	return survey->open == survey->exam->lans.count
		       ? 0
		       : routes_walk(false, try_route, survey);
}

/* A rule that shuts one LAN in, while another gets out, is probably meant. */
static void find_closed(const struct survey *survey, const struct device *lan,
			const struct blame *blame)
{
	struct exam *exam = survey->exam;
	const char *wan = exam->wans.items[0]->name;
	const bool meant = blame->rule && survey->open;

	FIND(exam, fault_if(!meant), "firewall-drops", .interface = lan->name,
	     .message = SAY(exam,
			    "%s drops new connections from %s to the Internet.",
			    name_culprit(exam, blame), lan->name),
	     .remedy =
		     "Unless that is meant, accept them, in your firewall's file too:",
	     .command = accept_command(
		     exam, blame,
		     SAY(exam, "iifname \"%s\" oifname \"%s\"", lan->name, wan),
		     SAY(exam, "-i %s -o %s", QUOTE(exam, lan->name),
			 QUOTE(exam, wan))));
}

static bool check_answers(struct exam *exam, const struct device *lan,
			  const struct passage *passage)
{
	const struct sample answer = {
		.in = passage->wan,
		.out = lan,
		.source = SAMPLE_REMOTE,
		.destination = passage->hosts,
		.protocol = IPPROTO_TCP,
		.mark_mask = exam->site.settings->mark,
		.is_answer = true,
	};
	struct blame blame;

	if (!trial_drops(&exam->site.ruleset, &answer, &blame))
		return true;
	FIND(exam, SEVERITY_FAULT, "firewall-drops-answers",
	     .interface = lan->name,
	     .message =
		     SAY(exam, "%s drops the answers to connections from %s.",
			 name_culprit(exam, &blame), lan->name),
	     .remedy = "Accept them, in your firewall's file too:",
	     .command = accept_command(
		     exam, &blame, "ct state established,related",
		     "-m conntrack --ctstate ESTABLISHED,RELATED"));
	return false;
}

int examine_outbound(struct exam *exam)
{
	struct passage *passages =
		calloc(exam->site.network->devices.count, sizeof(*passages));
	struct survey survey = { .exam = exam, .passages = passages };
	bool answers_pass = true;
	int error;

	if (!passages)
		return fail_with(-ENOMEM, "cannot try the firewall");
	error = survey_lans(&survey);
	for_each_item(lan, exam->lans) {
		const struct passage *passage = passage_of(&survey, *lan);

		if (passage->blame.chain)
			find_closed(&survey, *lan, &passage->blame);
		else if (passage->wan && answers_pass)
			answers_pass = check_answers(exam, *lan, passage);
	}
	free(passages);
	return error;
}
