// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether netfilter accepts what xnat passes to it. Counters cannot tell wrong
 * drops from intended ones, so the rules are evaluated on sample packets.
 */
#include "doctor/firewall_remedy.h"

static bool find_shadow(struct doctor *doctor, struct culprit *culprit,
			const struct device **shadowed)
{
	for_each_item(lan, doctor->lans) {
		for_each_item(wan, doctor->wans) {
			struct culprit found;

			if (!is_shadowed(&doctor->env, *lan, *wan, &found) ||
			    (culprit->rule && !found.certain))
				continue;
			*culprit = found;
			*shadowed = *lan;
			if (found.certain)
				return true;
		}
	}
	return culprit->rule;
}

/* Before `load` and with no-nat, the rule is what translates. */
static void check_masquerade(struct doctor *doctor)
{
	const bool redundant =
		doctor->instance->loaded && !doctor->env.settings->no_nat;
	const struct device *lan = NULL;
	struct culprit culprit = {};

	if (!find_shadow(doctor, &culprit, &lan))
		return;
	REPORT(doctor, fault_if(redundant && culprit.certain), "masquerade",
	       .interface = lan->name,
	       .message = FORMAT(
		       doctor,
		       "%s is a masquerade or SNAT rule for %s that leaves %s. xnat cannot carry what it translates.",
		       name_culprit(doctor, &culprit),
		       culprit.certain ? "all" : "some", lan->name),
	       .remedy =
		       redundant
			       ? "xnat translates without it. Remove it, from your firewall's file too:"
			       : "Once xnat is loaded with NAT, remove it, from your firewall's file too:",
	       .command = delete_command(doctor, &culprit));
}

static void check_visibility(struct doctor *doctor)
{
	if (!doctor->env.rules_are_read)
		REPORT(doctor, SEVERITY_NOTE, "firewall-unread",
		       .message =
			       "The nftables rules could not be read, and were not checked.",
		       .remedy =
			       "Look for a masquerade rule, and for drops in the forward chain:",
		       .command = "nft list ruleset");
	if (has_legacy_table("filter") || has_legacy_table("nat"))
		REPORT(doctor, SEVERITY_NOTE, "firewall-unread",
		       .message =
			       "iptables-legacy is in use, and its rules were not checked.",
		       .remedy =
			       "Look for MASQUERADE or SNAT, and for drops in FORWARD:",
		       .command = "iptables-legacy-save -c");
}

int doctor_check_firewall(struct doctor *doctor)
{
	check_visibility(doctor);
	if (doctor->swapped || !doctor->env.ruleset.chains.count ||
	    !doctor->wans.count || doctor->env.settings->stateless)
		return 0;
	check_masquerade(doctor);
	doctor_check_inbound(doctor);
	return doctor_check_outbound(doctor);
}
