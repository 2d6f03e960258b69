// SPDX-License-Identifier: GPL-2.0-only
/* Naming the rules that trusted flows would have met. */
#include "doctor/doctor.h"

#include <netinet/in.h>

#include "kernel/ipsec.h"
#include "kernel/routes.h"
#include "topology/modes.h"

struct bypass {
	struct doctor *doctor;
	const struct xnat_prefix *trusted;
	bool is_answer; /* which no NAT chain sees */
	VECTOR(struct culprit) named;
};

static void name_once(const struct culprit *culprit, const char *action,
		      void *ctx)
{
	struct bypass *bypass = ctx;
	struct doctor *doctor = bypass->doctor;

	if (bypass->is_answer && strcmp(action, "redirect") == 0)
		return;
	for_each_item(named, bypass->named)
		if (named->chain == culprit->chain &&
		    named->rule == culprit->rule)
			return;
	doctor->findings.out_of_memory |= !VECTOR_PUSH(bypass->named, *culprit);
	REPORT(doctor, SEVERITY_NOTE, "trust-bypasses",
	       .message = FORMAT(
		       doctor,
		       "%s would %s some flows between %s and a WAN. Those hosts are trusted, so it sees only those that keep-in-kernel matches.",
		       doctor_name_culprit(doctor, culprit), action,
		       prefix_word(bypass->trusted).text),
	       .remedy =
		       "If the rule should apply, narrow the trust setting, or add its hosts or ports to keep-in-kernel.");
}

static bool allows_trust(const struct doctor *doctor, const struct device *dev)
{
	return link_offload(doctor->env.net, dev) == XNAT_OFFLOAD_ALL;
}

bool doctor_trust_applies(const struct doctor *doctor, const struct device *lan,
			  const struct device *wan)
{
	return allows_trust(doctor, lan) && allows_trust(doctor, wan) &&
	       !ipsec_has_policies();
}

static void try_flows(struct bypass *bypass, const struct device *lan,
		      const struct device *wan)
{
	static const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_UDP,
					     IPPROTO_ICMP };
	struct environment *env = &bypass->doctor->env;

	if (!allows_trust(bypass->doctor, lan) ||
	    !allows_trust(bypass->doctor, wan))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		const struct sample first = { .in = lan,
					      .out = wan,
					      .source = *bypass->trusted,
					      .protocol = protocols[i],
					      .mark_mask =
						      env->settings->mark };
		const struct sample answer =
			doctor_answer_to(bypass->doctor, &first);

		bypass->is_answer = false;
		nft_eval_actions(&env->ruleset, &first, name_once, bypass);
		bypass->is_answer = true;
		nft_eval_actions(&env->ruleset, &answer, name_once, bypass);
	}
}

/* The hosts must be on the LAN, or behind it: no other source passes xnat's check. */
static bool may_come_from(const struct doctor *doctor,
			  const struct xnat_prefix *trusted,
			  const struct device *lan)
{
	struct xnat_prefix hosts;

	return routes_interface_to(trusted->addr |
				   (~trusted->mask & htonl(2))) ==
		       lan->ifindex ||
	       (lan_hosts(&doctor->env, lan, &hosts) &&
		!((hosts.addr ^ trusted->addr) & hosts.mask & trusted->mask));
}

static void check_link(struct doctor *doctor, const struct device *dev)
{
	if (!allows_trust(doctor, dev))
		REPORT(doctor, SEVERITY_NOTE, "trust-suspended",
		       .message = FORMAT(
			       doctor,
			       "The kernel must see every packet on %s. So no flow through it is trusted, and each meets netfilter.",
			       dev->name),
		       .remedy = "To see why, run:", .command = "xnat status");
}

void doctor_check_trust(struct doctor *doctor)
{
	const struct settings *settings = doctor->env.settings;
	struct bypass bypass = { .doctor = doctor };

	if (!settings->lengths.trust)
		return;
	if (ipsec_has_policies()) {
		REPORT(doctor, SEVERITY_NOTE, "trust-suspended",
		       .message =
			       "This router has IPsec policies, which only the kernel can apply. So xnat trusts no host, and every new flow meets netfilter.",
		       .remedy = "To list the policies, run:",
		       .command = "ip xfrm policy");
		return;
	}
	for_each_item(lan, doctor->lans)
		check_link(doctor, *lan);
	for_each_item(wan, doctor->wans)
		check_link(doctor, *wan);
	for (uint32_t i = 0; i < settings->lengths.trust; i++) {
		bypass.trusted = &settings->lists.trust[i];
		for_each_item(lan, doctor->lans)
			if (may_come_from(doctor, bypass.trusted, *lan))
				for_each_item(wan, doctor->wans)
					try_flows(&bypass, *lan, *wan);
	}
	VECTOR_FREE(bypass.named);
}
