// SPDX-License-Identifier: GPL-2.0-only
/* Writing the nft or iptables command that fixes a rule. */
#include "doctor/firewall_remedy.h"

static const char *name_chain(struct doctor *doctor,
			      const struct nft_chain *chain)
{
	return FORMAT(doctor, "%s %s %s", nft_family_name(chain->table),
		      chain->table->name, chain->name);
}

const char *name_culprit(struct doctor *doctor, const struct culprit *culprit)
{
	const char *chain = name_chain(doctor, culprit->chain);

	return culprit->rule
		       ? FORMAT(doctor, "The rule with handle %ju in chain %s",
				(uintmax_t)culprit->rule->handle, chain)
		       : FORMAT(doctor, "The policy of chain %s", chain);
}

/* iptables refuses to list a table of its own in which nft has written. */
static bool is_of_iptables(const struct nft_chain *chain)
{
	return strcmp(nft_family_name(chain->table), "ip") == 0 &&
	       strcmp(chain->table->name, "filter") == 0 &&
	       strcmp(chain->name, "FORWARD") == 0;
}

const char *accept_command(struct doctor *doctor, const struct culprit *culprit,
			   const char *for_nft, const char *for_iptables)
{
	const char *chain = name_chain(doctor, culprit->chain), *change;
	const struct nft_rule *first =
		doctor->env.ruleset.rules.items + culprit->chain->first_rule;

	if (is_of_iptables(culprit->chain))
		return FORMAT(doctor, "iptables -I FORWARD %zu %s -j ACCEPT",
			      1 + (culprit->rule
					   ? (size_t)(culprit->rule - first)
					   : culprit->chain->rule_count),
			      for_iptables);
	change = culprit->rule ? FORMAT(doctor,
					"insert rule %s position %ju %s accept",
					chain, (uintmax_t)culprit->rule->handle,
					for_nft)
			       : FORMAT(doctor, "add rule %s %s accept", chain,
					for_nft);
	return FORMAT(doctor, "nft %s", QUOTE(doctor, change));
}

const char *delete_command(struct doctor *doctor, const struct culprit *culprit)
{
	const char *change = FORMAT(doctor, "delete rule %s handle %ju",
				    name_chain(doctor, culprit->chain),
				    (uintmax_t)culprit->rule->handle);

	return FORMAT(doctor, "nft %s", QUOTE(doctor, change));
}
