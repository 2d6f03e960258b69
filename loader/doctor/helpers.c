// SPDX-License-Identifier: GPL-2.0-only
/*
 * A helper reads a flow's payload, so the flow must stay in the kernel. It rewrites the
 * addresses there only if netfilter does the flow's NAT.
 */
#include "doctor/helpers.h"

#include <netinet/in.h>

#include <linux/netfilter/nf_conntrack_common.h>

#include "config/rules.h"
#include "doctor/doctor.h"
#include "util/report.h"

/* Netfilter's NAT moves no port across this line. */
#define FIRST_UNPRIVILEGED_PORT 1024

struct check {
	const struct instance *instance;
	const struct settings *settings;
	struct environment *env;
	struct findings *findings;
	/* The owner is about to delete the masquerade rule that serves the helpers too. */
	bool looks_ahead;
	struct services translated; /* whose flows need NAT */
	struct services
		bypassed; /* whose flows xnat would take from the helper */
	bool bypass_is_on_wan;
};

#define TEXT(check, ...) findings_text((check)->findings, __VA_ARGS__)
#define ADD(check, level, name, ...)                                           \
	findings_add((check)->findings, (struct finding){ .severity = (level), \
							  .id = (name),        \
							  __VA_ARGS__ })

static const struct device *device_as(const struct check *check,
				      const struct xnat_attachment *iface,
				      enum xnat_role role)
{
	return iface->role == role
		       ? network_device(check->env->net, iface->ifindex)
		       : NULL;
}

static void find_helpers(const struct check *check, struct services *found,
			 const struct sample *sample)
{
	services_find(found, &check->env->ruleset, STATEMENT_HELPER, *sample);
	check->findings->out_of_memory |= found->out_of_memory;
}

static void try_bypass(struct check *check, const struct sample *sample,
		       bool is_on_wan)
{
	const struct settings *settings = check->settings;
	struct services found CLEANUP(services_free) = {};

	find_helpers(check, &found, sample);
	for_each_item(service, found.list) {
		if (service_is_matched(service, sample->source.addr,
				       settings->lists.keep,
				       settings->lengths.keep))
			continue;
		services_add(&check->bypassed, *service);
		check->bypass_is_on_wan |= is_on_wan;
	}
}

/* Narrows the hosts to some that nat-from covers. Returns false if there are none. */
static bool narrow_to_translated(const struct settings *settings,
				 struct xnat_prefix *hosts)
{
	for (uint32_t i = 0; i < settings->lengths.nat_from; i++) {
		const struct xnat_prefix *from = &settings->lists.nat_from[i];

		if ((from->addr ^ hosts->addr) & from->mask & hosts->mask)
			continue;
		*hosts = (struct xnat_prefix){ from->addr | hosts->addr,
					       from->mask | hosts->mask };
		return true;
	}
	return !settings->no_nat && !settings->lengths.nat_from;
}

static bool is_masqueraded(const struct check *check, struct sample sample,
			   const struct service *service)
{
	struct culprit culprit;

	sample = sample_with_helper(sample, service);
	sample.destination = SAMPLE_REMOTE;
	if (check->looks_ahead &&
	    is_shadowed(check->env, sample.in, sample.out, &culprit) &&
	    culprit.certain)
		return false;
	return nft_eval_translates(&check->env->ruleset, &sample, &culprit) &&
	       culprit.certain;
}

/* Adds to `unserved` the helpers whose flows xnat would translate itself. */
static void try_lan_to_wan(struct check *check, const struct device *lan,
			   const struct device *wan, struct services *unserved)
{
	const struct settings *settings = check->settings;
	struct sample sample = { .in = lan,
				 .out = wan,
				 .mark_mask = settings->mark };
	struct services found CLEANUP(services_free) = {};
	struct sample other = sample;

	for (uint32_t i = 0; i < settings->lengths.trust; i++) {
		other.source = settings->lists.trust[i];
		try_bypass(check, &other, true);
	}
	lan_hosts(check->env, lan, &sample.source);
	other = sample;
	for (uint32_t i = 0; i < settings->lengths.no_nat_to; i++) {
		other.destination = settings->lists.no_nat_to[i];
		try_bypass(check, &other, false);
	}
	if (!narrow_to_translated(settings, &sample.source)) {
		try_bypass(check, &sample, true);
		return;
	}
	find_helpers(check, &found, &sample);
	for_each_item(service, found.list) {
		services_add(&check->translated, *service);
		if (!is_masqueraded(check, sample, service))
			services_add(unserved, *service);
	}
}

/* `match` and the set of the prefixes, or nothing if there are none. */
static const char *match_prefixes(const struct check *check, const char *match,
				  const struct xnat_prefix *prefixes,
				  uint32_t count)
{
	const char *text = "";

	for (uint32_t i = 0; i < count; i++)
		text = TEXT(check, "%s%s%s", text, i ? ", " : "",
			    prefix_word(&prefixes[i]).text);
	return count ? TEXT(check, " %s { %s }", match, text) : "";
}

/* `ct helper` matches only the flows that a helper expects, and not those that have one. */
static const char *masquerade_command(const struct check *check,
				      const struct device *wan)
{
	const struct settings *settings = check->settings;
	const char *change = TEXT(
		check,
		"add table ip helpers; add chain ip helpers postrouting { type nat hook postrouting priority srcnat; }; "
		"add rule ip helpers postrouting oifname \"%s\"%s%s ct status & 0x%x != 0 masquerade",
		wan->name,
		match_prefixes(check, "ip saddr", settings->lists.nat_from,
			       settings->lengths.nat_from),
		match_prefixes(check, "ip daddr !=", settings->lists.no_nat_to,
			       settings->lengths.no_nat_to),
		IPS_HELPER);

	return TEXT(check, "nft %s", findings_quote(check->findings, change));
}

static void check_wan(struct check *check, const struct device *wan)
{
	struct services unserved CLEANUP(services_free) = {};

	for_each_link(iface, check->instance) {
		const struct device *lan = device_as(check, iface, XNAT_LAN);

		if (lan)
			try_lan_to_wan(check, lan, wan, &unserved);
	}
	check->findings->out_of_memory |= unserved.out_of_memory;
	if (unserved.list.count)
		ADD(check, SEVERITY_FAULT, "helper-needs-nat",
		    .interface = wan->name,
		    .message = TEXT(
			    check,
			    "The firewall assigns a conntrack helper to %s. A helper works on %s only if netfilter translates its flows, because xnat never changes payloads.",
			    findings_list_services(check->findings, &unserved),
			    wan->name),
		    .remedy =
			    "Add this rule, which matches only flows with a helper, and save it in your ruleset too:",
		    .command = masquerade_command(check, wan));
}

/* Each LAN is tried with the next, since there may be thousands. */
static void try_between_lans(struct check *check)
{
	struct sample there = { .mark_mask = check->settings->mark },
		      back = there;

	for_each_link(iface, check->instance) {
		const struct device *lan = device_as(check, iface, XNAT_LAN);

		if (!lan)
			continue;
		there.in = back.out = there.out;
		there.out = back.in = lan;
		there.source = back.destination = there.destination;
		there.destination = (struct xnat_prefix){};
		lan_hosts(check->env, lan, &there.destination);
		back.source = there.destination;
		if (there.in) {
			try_bypass(check, &there, false);
			try_bypass(check, &back, false);
		}
	}
}

static void report_bypassed(const struct check *check)
{
	const char *list =
		findings_list_services(check->findings, &check->bypassed);

	if (check->bypassed.list.count)
		ADD(check, fault_if(check->bypass_is_on_wan), "helper-bypassed",
		    .message = TEXT(
			    check,
			    "The firewall assigns a conntrack helper to %s. xnat offloads such flows if they are trusted or need no NAT, as between LANs, and the helper then misses their packets.",
			    list),
		    .remedy =
			    "Add the helper's ports to keep-in-kernel in the config file. To do so now, run:",
		    .command =
			    TEXT(check, RELOAD " --keep-in-kernel %s", list));
}

/* The connections that a helper expects come from the WAN, to any port. */
static void check_expected(const struct check *check)
{
	const struct settings *settings = check->settings;
	struct services denied CLEANUP(services_free) = {};

	for_each_item(service, check->translated.list) {
		const struct service expected = { service->protocol,
						  FIRST_UNPRIVILEGED_PORT,
						  UINT16_MAX, service->rule };

		if (settings->deny_in &&
		    !service_is_matched(&expected, 0, settings->lists.allow_in,
					settings->lengths.allow_in))
			services_add(&denied, expected);
	}
	check->findings->out_of_memory |= denied.out_of_memory;
	if (denied.list.count)
		ADD(check, SEVERITY_FAULT, "helper-denied",
		    .message =
			    "deny-in drops the connections that a conntrack helper expects from the WAN, as for active FTP and TFTP.",
		    .remedy =
			    "Protect the router with an input chain. Then remove deny-in, or open the unprivileged ports:",
		    .command = TEXT(
			    check, RELOAD " --allow-in %s",
			    findings_list_services(check->findings, &denied)));
	if (check->translated.list.count && settings->default_host)
		ADD(check, SEVERITY_NOTE, "helper-default-host",
		    .message =
			    "default-host takes the connections that a conntrack helper expects from the WAN, so active FTP and TFTP fail for other hosts.",
		    .remedy =
			    "Replace default-host with port forwards, or with a dnat rule.");
}

static void check_forward(const struct check *check, const struct rule *rule,
			  const struct services *inbound)
{
	const struct xnat_rule *match = &rule->match;

	for_each_item(service, inbound->list) {
		if (match->origin != XNAT_FORWARD ||
		    match->protocol != service->protocol ||
		    match->inside_first > service->last ||
		    match->inside_first + match->last - match->first <
			    service->first)
			continue;
		ADD(check, SEVERITY_NOTE, "helper-forward",
		    .message = TEXT(
			    check,
			    "The firewall assigns a conntrack helper to the port of the forward %s. xnat translates those flows, so the helper cannot correct the server's address in them.",
			    rule_word(rule).text),
		    .remedy =
			    "If the server needs the helper, replace the forward with a dnat rule.");
		return;
	}
}

/* One LAN and one WAN stand for the rest. */
static void check_forwards(const struct check *check)
{
	struct services inbound CLEANUP(services_free) = {};
	struct sample sample = {};

	for_each_link(iface, check->instance) {
		sample.in = sample.in ?: device_as(check, iface, XNAT_WAN);
		sample.out = sample.out ?: device_as(check, iface, XNAT_LAN);
	}
	if (!sample.in || !sample.out || !check->settings->rule_count)
		return;
	find_helpers(check, &inbound, &sample);
	for (uint32_t i = 0; i < check->settings->rule_count; i++)
		check_forward(check, &check->settings->rules[i], &inbound);
}

static void run(const struct instance *instance, struct environment *env,
		struct findings *findings, bool looks_ahead)
{
	struct check check = { instance, env->settings, env, findings,
			       .looks_ahead = looks_ahead };

	if (env->settings->stateless ||
	    !ruleset_has(&env->ruleset, STATEMENT_HELPER))
		return;
	for_each_link(iface, instance) {
		const struct device *wan = device_as(&check, iface, XNAT_WAN);

		if (wan)
			check_wan(&check, wan);
	}
	try_between_lans(&check);
	report_bypassed(&check);
	check_expected(&check);
	check_forwards(&check);
	findings->out_of_memory |=
		check.translated.out_of_memory || check.bypassed.out_of_memory;
	services_free(&check.translated);
	services_free(&check.bypassed);
}

void doctor_check_helpers(struct doctor *doctor)
{
	if (!doctor->swapped)
		run(doctor->instance, &doctor->env, &doctor->findings, false);
}

void warn_of_helpers(const struct instance *instance, struct environment *env)
{
	struct findings findings CLEANUP(findings_free) = {};

	run(instance, env, &findings, true);
	for_each_item(finding, findings.list) {
		if (finding->severity != SEVERITY_FAULT)
			continue;
		warn("%s", finding->message);
		/* A warning may be cut short, which a command must not be. */
		fprintf(stderr, "     %s\n     %s\n", finding->remedy,
			finding->command);
	}
}
