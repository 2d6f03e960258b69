// SPDX-License-Identifier: GPL-2.0-only
/* Naming single rules: those that shut out some hosts, and those that offload bypasses. */
#include "doctor/doctor.h"

#include "doctor/bypass.h"
#include "doctor/nftables/scope.h"
#include "kernel/neighbours.h"

#define MAX_NAMED_HOSTS 4

struct ban {
	struct culprit cause;
	const struct device *lan;
	struct xnat_prefix hosts[MAX_NAMED_HOSTS];
	size_t count;
	bool has_more;
};

struct search {
	struct doctor *doctor;
	const struct device *lan;
	VECTOR(struct ban) bans;
};

/* Returns a certain drop only if every WAN has one. */
static struct judgement judge_hosts(const struct search *search,
				    struct xnat_prefix hosts)
{
	struct doctor *doctor = search->doctor;
	struct judgement judgement = {};

	for_each_item(wan, doctor->wans) {
		const struct sample sample = sample_outbound(
			search->lan, *wan, hosts, doctor->env.settings->mark);

		judgement = nft_eval_path(&doctor->env.ruleset, &sample);
		if (!judgement.base.certain)
			break;
	}
	return judgement;
}

static void ban_add(struct ban *ban, struct xnat_prefix hosts)
{
	for (size_t i = 0; i < ban->count; i++)
		if (!prefix_mismatch(&ban->hosts[i], hosts.addr))
			return;
	if (ban->count < MAX_NAMED_HOSTS)
		ban->hosts[ban->count++] = hosts;
	else
		ban->has_more = true;
}

/* A policy that drops is left out: it is how a list of allowed hosts ends. */
static void try_hosts(struct search *search, struct xnat_prefix hosts)
{
	const struct culprit cause = judge_hosts(search, hosts).cause;
	const struct ban fresh = { cause, search->lan, { hosts }, 1, false };

	if (!cause.certain || !cause.rule ||
	    doctor_trusts(search->doctor, hosts))
		return;
	for_each_item(ban, search->bans)
		if (ban->cause.rule == cause.rule && ban->lan == search->lan) {
			ban_add(ban, hosts);
			return;
		}
	search->doctor->findings.out_of_memory |=
		!VECTOR_PUSH(search->bans, fresh);
}

static void try_neighbour(const struct neighbour *neighbour, void *ctx)
{
	struct search *search = ctx;

	if (neighbour->ifindex == search->lan->ifindex &&
	    is_unicast(neighbour->addr))
		try_hosts(search, prefix_of(neighbour->addr, 32));
}

/* The hosts to try are those that a rule names, and those that the router has heard from. */
static int try_lan(struct search *search)
{
	struct ruleset *ruleset = &search->doctor->env.ruleset;
	struct xnat_prefix subnet;
	struct judgement all;

	if (!lan_hosts(&search->doctor->env, search->lan, &subnet))
		return 0;
	all = judge_hosts(search, subnet);
	if (!all.base.chain || all.base.certain)
		return 0;
	for_each_item(rule, ruleset->rules) {
		const struct matches hosts = rule_scope(ruleset, rule).hosts;

		for (size_t i = 0; i < hosts.count; i++)
			if (!prefix_mismatch(&subnet, hosts.items[i].host.addr))
				try_hosts(search, hosts.items[i].host);
	}
	return neighbours_walk(try_neighbour, search);
}

static void report_ban(struct doctor *doctor, const struct ban *ban)
{
	struct word hosts = {};

	for (size_t i = 0; i < ban->count; i++)
		word_add(&hosts, "%s%s", i ? ", " : "",
			 prefix_word(&ban->hosts[i]).text);
	REPORT(doctor, SEVERITY_NOTE, "firewall-drops-host",
	       .interface = ban->lan->name,
	       .message = FORMAT(
		       doctor,
		       "%s drops new connections from %s%s to the Internet.",
		       doctor_name_culprit(doctor, &ban->cause), hosts.text,
		       ban->has_more ? " and other hosts" : ""),
	       .remedy = FORMAT(
		       doctor,
		       "If you did not intend that, 'xnat doctor --host %s' gives the remedy.",
		       address_word(ban->hosts[0].addr |
				    (~ban->hosts[0].mask & htonl(1)))
			       .text));
}

static int check_bans(struct doctor *doctor)
{
	struct search search = { .doctor = doctor };
	int error = 0;

	for_each_item(lan, doctor->lans) {
		search.lan = *lan;
		error = error ?: try_lan(&search);
	}
	for_each_item(ban, search.bans)
		report_ban(doctor, ban);
	VECTOR_FREE(search.bans);
	return error;
}

static void report_bypassed(const struct bypassed_rule *bypassed, void *ctx)
{
	const struct culprit culprit = { bypassed->rule->chain, bypassed->rule,
					 false };
	struct doctor *doctor = ctx;

	REPORT(doctor, SEVERITY_NOTE, "rule-bypassed",
	       .message = FORMAT(
		       doctor,
		       "%s %s, but it sees only the first packets of each flow that xnat offloads.",
		       doctor_name_culprit(doctor, &culprit), bypassed->need),
	       .remedy = FORMAT(
		       doctor,
		       "To let it see every packet, at the kernel's speed, add 'keep-in-kernel = %s' to your config file, and run:",
		       bypassed->keep),
	       .command = FORMAT(doctor, RELOAD " --keep-in-kernel %s",
				 bypassed->keep));
}

int doctor_check_rules(struct doctor *doctor)
{
	int error;

	if (doctor->swapped || doctor->env.settings->stateless)
		return 0;
	error = check_bans(doctor);
	if (error || !doctor->instance->loaded)
		return error;
	return bypass_find(doctor->instance, doctor->env.net,
			   &doctor->env.ruleset, report_bypassed, doctor);
}
