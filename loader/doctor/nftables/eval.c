// SPDX-License-Identifier: GPL-2.0-only
#include "doctor/nftables/eval.h"

#include <netinet/in.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables_compat.h>

#include <netlink/attr.h>

#include "doctor/nftables/match.h"

/* As deep as the kernel lets jumps go. */
#define DEEPEST 16

/* A sample stands for many packets, so it may have several of these. */
enum {
	ACCEPTED = 0x01,
	DROPPED = 0x02,
	TRANSLATED = 0x04,
	RETURNED = 0x08,
	CONTINUED = 0x10,
	UNFORESEEN = ACCEPTED | DROPPED | CONTINUED,
};
typedef uint8_t fates_t;

struct trial {
	struct ruleset *ruleset;
	const struct sample *sample;
	const struct nft_table *table;
	const struct nft_rule *translator; /* the last that may be reached */
	unsigned int depth;
};

struct verdict_map {
	struct trial *trial;
	fates_t fates;
};

/* Returns 0 for an expression that is no such statement. */
static fates_t statement_fates(const char *name, const struct nlattr *data)
{
	static const char *const translators[] = { "masq", "MASQUERADE", "SNAT",
						   NULL };
	static const char *const droppers[] = { "reject", "REJECT", NULL };
	static const char *const queues[] = { "queue", "NFQUEUE", NULL };

	if (strcmp(name, "nat") == 0)
		return nft_number(data, NFTA_NAT_TYPE) == NFT_NAT_SNAT
			       ? TRANSLATED
			       : ACCEPTED;
	if (strcmp(name, "target") == 0)
		name = nft_text(data, NFTA_TARGET_NAME);
	if (is_one_of(name, translators))
		return TRANSLATED;
	if (is_one_of(name, droppers))
		return DROPPED;
	return is_one_of(name, queues) ? UNFORESEEN : 0;
}

static fates_t replaced(fates_t fates, fates_t old, fates_t new)
{
	return fates & old ? (fates & ~old) | new : fates;
}

/* NOLINTBEGIN(misc-no-recursion): chains call chains, as far as DEEPEST. */
static fates_t run_chain(struct trial *trial, const struct nft_chain *chain,
			 const struct nft_rule **last);

static fates_t run_named_chain(struct trial *trial, const char *name)
{
	const struct nft_chain *chain =
		ruleset_chain(trial->ruleset, trial->table, name);
	const struct nft_rule *last;
	fates_t fates;

	if (!chain || trial->depth == DEEPEST)
		return UNFORESEEN;
	trial->depth++;
	fates = run_chain(trial, chain, &last);
	trial->depth--;
	return fates;
}

static fates_t run_verdict(struct trial *trial, const struct nlattr *data)
{
	const struct nlattr *verdict = nft_child(data, NFTA_DATA_VERDICT);
	const char *chain = nft_text(verdict, NFTA_VERDICT_CHAIN);

	if (!verdict)
		return UNFORESEEN;
	switch ((int32_t)nft_number(verdict, NFTA_VERDICT_CODE)) {
	case NF_ACCEPT:
		return ACCEPTED;
	case NF_DROP:
		return DROPPED;
	case NFT_RETURN:
		return RETURNED;
	case NFT_CONTINUE:
		return CONTINUED;
	case NFT_JUMP:
		return replaced(run_named_chain(trial, chain), RETURNED,
				CONTINUED);
	case NFT_GOTO:
		return run_named_chain(trial, chain);
	default:
		return UNFORESEEN;
	}
}

static void run_element(const struct nlattr *element, void *context)
{
	struct verdict_map *map = context;

	map->fates |=
		run_verdict(map->trial, nft_child(element, NFTA_SET_ELEM_DATA));
}

static fates_t run_verdict_map(struct trial *trial, struct matcher *matcher,
			       const struct nlattr *data)
{
	struct verdict_map map = { .trial = trial };
	const enum match found = match_lookup(matcher, data, run_element, &map);

	return map.fates | (found == MATCH_ALWAYS ? 0 : CONTINUED);
}

/* Returns 0 for an expression that does not end its rule. */
static fates_t run_ending(struct trial *trial, struct matcher *matcher,
			  const char *name, const struct nlattr *data)
{
	if (strcmp(name, "immediate") == 0 &&
	    nft_number(data, NFTA_IMMEDIATE_DREG) == NFT_REG_VERDICT)
		return run_verdict(trial, nft_child(data, NFTA_IMMEDIATE_DATA));
	if (strcmp(name, "lookup") == 0 &&
	    nft_number(data, NFTA_LOOKUP_DREG) == NFT_REG_VERDICT)
		return run_verdict_map(trial, matcher, data);
	return statement_fates(name, data);
}

static fates_t run_rule(struct trial *trial, const struct nft_rule *rule)
{
	struct matcher matcher = { .ruleset = trial->ruleset,
				   .table = trial->table,
				   .sample = trial->sample };
	const struct nlattr *expression;
	fates_t missed = 0;
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const char *name = nft_text(expression, NFTA_EXPR_NAME);
		const struct nlattr *data =
			nft_child(expression, NFTA_EXPR_DATA);
		const fates_t fates = run_ending(trial, &matcher, name, data);
		enum match match;

		if (statement_fates(name, data) == TRANSLATED)
			trial->translator = rule;
		if (fates)
			return fates | missed;
		match = match_expression(&matcher, name, data);
		if (match == MATCH_NEVER)
			break;
		if (match == MATCH_MAYBE)
			missed = CONTINUED;
	}
	return CONTINUED;
}

/* Sets `*last` to the rule that no packet gets past, or to NULL. */
static fates_t run_chain(struct trial *trial, const struct nft_chain *chain,
			 const struct nft_rule **last)
{
	fates_t fates = 0;

	for (size_t i = 0; i < chain->rule_count; i++) {
		*last = &trial->ruleset->rules.items[chain->first_rule + i];
		fates = (fates & ~CONTINUED) | run_rule(trial, *last);
		if (!(fates & CONTINUED))
			return fates;
	}
	*last = NULL;
	return (fates & ~CONTINUED) | RETURNED;
}
/* NOLINTEND(misc-no-recursion) */

static fates_t run_base_chain(struct trial *trial,
			      const struct nft_chain *chain,
			      const struct nft_rule **last)
{
	trial->table = chain->table;
	return replaced(run_chain(trial, chain, last), RETURNED,
			chain->drops ? DROPPED : ACCEPTED);
}

bool trial_drops(struct ruleset *ruleset, const struct sample *sample,
		 struct blame *blame)
{
	struct trial trial = { .ruleset = ruleset, .sample = sample };

	for_each_item(chain, ruleset->chains) {
		const struct nft_rule *last;

		if (chain->hook != NF_INET_FORWARD ||
		    run_base_chain(&trial, chain, &last) != DROPPED)
			continue;
		*blame = (struct blame){ chain, last, true };
		return true;
	}
	return false;
}

bool trial_translates(struct ruleset *ruleset, const struct sample *sample,
		      struct blame *blame)
{
	*blame = (struct blame){};
	for_each_item(chain, ruleset->chains) {
		struct trial trial = { .ruleset = ruleset, .sample = sample };
		const struct nft_rule *last;
		fates_t fates;

		if (chain->hook != NF_INET_POST_ROUTING || blame->certain)
			continue;
		fates = run_base_chain(&trial, chain, &last);
		if (trial.translator)
			*blame = (struct blame){ trial.translator->chain,
						 trial.translator,
						 fates == TRANSLATED };
	}
	return blame->rule;
}
