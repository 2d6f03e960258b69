// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether netfilter lets through what xnat passes up. Counters could not tell
 * that from what a firewall is there to drop, so the rules are tried on samples.
 */
#include "doctor/firewall_remedy.h"

static bool find_shadow(struct exam *exam, struct blame *blame,
			const struct device **shadowed)
{
	for_each_item(lan, exam->lans) {
		for_each_item(wan, exam->wans) {
			struct blame found;

			if (!is_shadowed(&exam->site, *lan, *wan, &found) ||
			    (blame->rule && !found.certain))
				continue;
			*blame = found;
			*shadowed = *lan;
			if (found.certain)
				return true;
		}
	}
	return blame->rule;
}

/* Before `load` and with no-nat, the rule is what translates. */
static void check_masquerade(struct exam *exam)
{
	const bool redundant =
		exam->instance->loaded && !exam->site.settings->no_nat;
	const struct device *lan = NULL;
	struct blame blame = {};

	if (!find_shadow(exam, &blame, &lan))
		return;
	FIND(exam, fault_if(redundant && blame.certain), "masquerade",
	     .interface = lan->name,
	     .message = SAY(
		     exam,
		     "%s is a masquerade or SNAT rule for %s that leaves %s. xnat cannot carry what it translates.",
		     name_culprit(exam, &blame), blame.certain ? "all" : "some",
		     lan->name),
	     .remedy =
		     redundant
			     ? "xnat translates without it. Remove it, from your firewall's file too:"
			     : "Once xnat is loaded with NAT, remove it, from your firewall's file too:",
	     .command = delete_command(exam, &blame));
}

static void check_visibility(struct exam *exam)
{
	if (!exam->site.rules_are_read)
		FIND(exam, SEVERITY_NOTE, "firewall-unread",
		     .message =
			     "The nftables rules could not be read, and were not checked.",
		     .remedy =
			     "Look for a masquerade rule, and for drops in the forward chain:",
		     .command = "nft list ruleset");
	if (has_legacy_table("filter") || has_legacy_table("nat"))
		FIND(exam, SEVERITY_NOTE, "firewall-unread",
		     .message =
			     "iptables-legacy is in use, and its rules were not checked.",
		     .remedy =
			     "Look for MASQUERADE or SNAT, and for drops in FORWARD:",
		     .command = "iptables-legacy-save -c");
}

int examine_firewall(struct exam *exam)
{
	check_visibility(exam);
	if (exam->swapped || !exam->site.ruleset.chains.count ||
	    !exam->wans.count || exam->site.settings->stateless)
		return 0;
	check_masquerade(exam);
	examine_inbound(exam);
	return examine_outbound(exam);
}
