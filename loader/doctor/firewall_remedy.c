// SPDX-License-Identifier: GPL-2.0-only
#include "doctor/firewall_remedy.h"

static const char *name_chain(struct exam *exam, const struct nft_chain *chain)
{
	return SAY(exam, "%s %s %s", nft_family_name(chain->table),
		   chain->table->name, chain->name);
}

const char *name_culprit(struct exam *exam, const struct blame *blame)
{
	const char *chain = name_chain(exam, blame->chain);

	return blame->rule ? SAY(exam, "The rule with handle %ju in chain %s",
				 (uintmax_t)blame->rule->handle, chain)
			   : SAY(exam, "The policy of chain %s", chain);
}

/* iptables refuses to list a table of its own in which nft has written. */
static bool is_of_iptables(const struct nft_chain *chain)
{
	return strcmp(nft_family_name(chain->table), "ip") == 0 &&
	       strcmp(chain->table->name, "filter") == 0 &&
	       strcmp(chain->name, "FORWARD") == 0;
}

const char *accept_command(struct exam *exam, const struct blame *blame,
			   const char *for_nft, const char *for_iptables)
{
	const char *chain = name_chain(exam, blame->chain), *change;
	const struct nft_rule *first =
		exam->site.ruleset.rules.items + blame->chain->first_rule;

	if (is_of_iptables(blame->chain))
		return SAY(exam, "iptables -I FORWARD %zu %s -j ACCEPT",
			   1 + (blame->rule ? (size_t)(blame->rule - first)
					    : blame->chain->rule_count),
			   for_iptables);
	change = blame->rule
			 ? SAY(exam, "insert rule %s position %ju %s accept",
			       chain, (uintmax_t)blame->rule->handle, for_nft)
			 : SAY(exam, "add rule %s %s accept", chain, for_nft);
	return SAY(exam, "nft %s", QUOTE(exam, change));
}

const char *delete_command(struct exam *exam, const struct blame *blame)
{
	const char *change = SAY(exam, "delete rule %s handle %ju",
				 name_chain(exam, blame->chain),
				 (uintmax_t)blame->rule->handle);

	return SAY(exam, "nft %s", QUOTE(exam, change));
}
