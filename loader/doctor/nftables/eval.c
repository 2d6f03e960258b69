// SPDX-License-Identifier: GPL-2.0-only
/* Running a sample packet through chains, jumps and verdicts. */
#include "doctor/nftables/eval.h"

#include <netinet/in.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables_compat.h>

#include <netlink/attr.h>

#include "doctor/nftables/match.h"
#include "doctor/nftables/statement.h"

/* A sample stands for many packets, so it may have several of these. */
enum {
	ACCEPTED = 0x01,
	DROPPED = 0x02,
	TRANSLATED = 0x04,
	RETURNED = 0x08,
	CONTINUED = 0x10,
	UNKNOWN_VERDICT = ACCEPTED | DROPPED | CONTINUED,
};
typedef uint8_t verdicts_t;

/* What a jump to a chain gives. It is the same each time, and jumps multiply. */
struct chain_result {
	verdicts_t verdicts; /* 0 until the first jump */
	bool has_actions;
	const struct nft_rule *translator, *dropper;
};

struct eval {
	struct ruleset *ruleset;
	const struct sample *sample;
	const struct nft_table *table;
	const struct nft_rule *translator; /* the last that may be reached */
	const struct nft_rule *dropper; /* the same */
	struct chain_result
		*results; /* one for each chain, or NULL for lack of memory */
	unsigned int depth;
	action_visitor *visit; /* or NULL */
	rule_visitor *visit_match; /* or NULL */
	void *ctx;
	size_t visited;
	const struct nlattr *wanted; /* a statement, or NULL */
	bool *reached;
};

struct verdict_map {
	struct eval *eval;
	verdicts_t verdicts;
};

static struct eval eval_begin(struct ruleset *ruleset,
			      const struct sample *sample)
{
	return (struct eval){
		.ruleset = ruleset,
		.sample = sample,
		.results = calloc(ruleset->chains.count + 1,
				  sizeof(struct chain_result)),
	};
}

static void eval_end(struct eval *eval)
{
	free(eval->results);
}

/* Returns 0 for an expression that is no such statement. */
static verdicts_t statement_verdicts(const char *name,
				     const struct nlattr *data)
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
	return is_one_of(name, queues) ? UNKNOWN_VERDICT : 0;
}

static void note_action(struct eval *eval, const struct nft_chain *chain,
			const struct nft_rule *rule, const char *action)
{
	if (!eval->visit || !action)
		return;
	eval->visited++;
	eval->visit(&(struct culprit){ chain, rule, false }, action, eval->ctx);
}

static verdicts_t replaced(verdicts_t verdicts, verdicts_t old, verdicts_t new)
{
	return verdicts & old ? (verdicts & ~old) | new : verdicts;
}

/* NOLINTBEGIN(misc-no-recursion): chains call chains, up to MAX_JUMP_DEPTH. */
static verdicts_t run_chain(struct eval *eval, const struct nft_chain *chain,
			    const struct nft_rule **last);

static void record_chain(const struct eval *caller,
			 const struct nft_chain *chain,
			 struct chain_result *result)
{
	struct eval eval = *caller;
	const struct nft_rule *last;

	eval.translator = eval.dropper = NULL;
	eval.visited = 0;
	eval.depth++;
	/* For a chain that leads back to itself, though the kernel refuses those. */
	result->verdicts = UNKNOWN_VERDICT;
	result->verdicts = run_chain(&eval, chain, &last);
	result->has_actions = eval.visited;
	result->translator = eval.translator;
	result->dropper = eval.dropper;
}

static verdicts_t run_named_chain(struct eval *eval, const char *name)
{
	const struct nft_chain *chain =
		ruleset_chain(eval->ruleset, eval->table, name);
	struct chain_result *result;

	if (!chain || !eval->results || eval->depth == MAX_JUMP_DEPTH)
		return UNKNOWN_VERDICT;
	result = &eval->results[chain - eval->ruleset->chains.items];
	if (!result->verdicts)
		record_chain(eval, chain, result);
	eval->visited += result->has_actions;
	eval->translator = result->translator ?: eval->translator;
	eval->dropper = result->dropper ?: eval->dropper;
	return result->verdicts;
}

static verdicts_t run_verdict(struct eval *eval, const struct nlattr *data)
{
	const struct nlattr *verdict = nft_child(data, NFTA_DATA_VERDICT);
	const char *chain = nft_text(verdict, NFTA_VERDICT_CHAIN);

	if (!verdict)
		return UNKNOWN_VERDICT;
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
		return replaced(run_named_chain(eval, chain), RETURNED,
				CONTINUED);
	case NFT_GOTO:
		return run_named_chain(eval, chain);
	default:
		return UNKNOWN_VERDICT;
	}
}

static void run_element(const struct nlattr *element, void *ctx)
{
	struct verdict_map *map = ctx;

	map->verdicts |=
		run_verdict(map->eval, nft_child(element, NFTA_SET_ELEM_DATA));
}

static verdicts_t run_verdict_map(struct eval *eval, struct matcher *matcher,
				  const struct nlattr *data)
{
	struct verdict_map map = { .eval = eval };
	const enum match found = match_lookup(matcher, data, run_element, &map);

	return map.verdicts | (found == MATCH_ALWAYS ? 0 : CONTINUED);
}

/* Returns 0 for an expression that does not end its rule. */
static verdicts_t run_ending(struct eval *eval, struct matcher *matcher,
			     const char *name, const struct nlattr *data)
{
	if (strcmp(name, "immediate") == 0 &&
	    nft_number(data, NFTA_IMMEDIATE_DREG) == NFT_REG_VERDICT)
		return run_verdict(eval, nft_child(data, NFTA_IMMEDIATE_DATA));
	if (strcmp(name, "lookup") == 0 &&
	    nft_number(data, NFTA_LOOKUP_DREG) == NFT_REG_VERDICT)
		return run_verdict_map(eval, matcher, data);
	return statement_verdicts(name, data);
}

static verdicts_t note_match(struct eval *eval, const struct nft_rule *rule,
			     verdicts_t verdicts)
{
	if (eval->visit_match)
		eval->visit_match(rule, eval->ctx);
	return verdicts;
}

static verdicts_t run_rule(struct eval *eval, const struct nft_rule *rule)
{
	struct matcher matcher = { .ruleset = eval->ruleset,
				   .table = eval->table,
				   .sample = eval->sample };
	const struct nlattr *expression;
	verdicts_t missed = 0;
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const char *name = nft_text(expression, NFTA_EXPR_NAME);
		const struct nlattr *data =
			nft_child(expression, NFTA_EXPR_DATA);
		const struct nft_rule *dropper = eval->dropper;
		const size_t visited = eval->visited;
		const verdicts_t verdicts =
			run_ending(eval, &matcher, name, data);
		enum match match;

		if (eval->reached && expression == eval->wanted)
			*eval->reached |= match_expression(&matcher, name,
							   data) != MATCH_NEVER;
		/* A jump has named the rule that drops. */
		note_action(eval, rule->chain, rule,
			    verdicts & DROPPED && eval->visited == visited
				    ? "drop"
				    : statement_action(name, data));
		if (statement_verdicts(name, data) == TRANSLATED)
			eval->translator = rule;
		if (verdicts & DROPPED && eval->dropper == dropper)
			eval->dropper = rule;
		if (verdicts)
			return note_match(eval, rule, verdicts | missed);
		match = match_expression(&matcher, name, data);
		if (match == MATCH_NEVER)
			return CONTINUED;
		if (match == MATCH_MAYBE)
			missed = CONTINUED;
	}
	return note_match(eval, rule, CONTINUED);
}

/* Sets `*last` to the rule that no packet gets past, or to NULL. */
static verdicts_t run_chain(struct eval *eval, const struct nft_chain *chain,
			    const struct nft_rule **last)
{
	verdicts_t verdicts = 0;

	for (size_t i = 0; i < chain->rule_count; i++) {
		*last = &eval->ruleset->rules.items[chain->first_rule + i];
		verdicts = (verdicts & ~CONTINUED) | run_rule(eval, *last);
		if (!(verdicts & CONTINUED))
			return verdicts;
	}
	*last = NULL;
	return (verdicts & ~CONTINUED) | RETURNED;
}
/* NOLINTEND(misc-no-recursion) */

static verdicts_t run_base_chain(struct eval *eval,
				 const struct nft_chain *chain,
				 const struct nft_rule **last)
{
	eval->table = chain->table;
	return replaced(run_chain(eval, chain, last), RETURNED,
			chain->drops ? DROPPED : ACCEPTED);
}

static struct judgement run_hook(struct ruleset *ruleset,
				 const struct sample *sample, uint32_t hook)
{
	struct eval eval = eval_begin(ruleset, sample);
	struct judgement worst = {};

	for_each_item(chain, ruleset->chains) {
		const struct nft_rule *last;
		verdicts_t verdicts;

		if (chain->hook != hook || worst.base.certain ||
		    (chain->is_nat && sample->is_answer))
			continue;
		eval.dropper = NULL;
		verdicts = run_base_chain(&eval, chain, &last);
		if (verdicts != DROPPED &&
		    (!(verdicts & DROPPED) || worst.base.chain))
			continue;
		worst.base =
			(struct culprit){ chain, last, verdicts == DROPPED };
		worst.cause = worst.base;
		if (eval.dropper && (last || !chain->drops)) {
			worst.cause.chain = eval.dropper->chain;
			worst.cause.rule = eval.dropper;
		}
	}
	eval_end(&eval);
	return worst;
}

struct judgement nft_eval_path(struct ruleset *ruleset,
			       const struct sample *sample)
{
	static const uint32_t hooks[] = { NF_INET_PRE_ROUTING, NF_INET_FORWARD,
					  NF_INET_POST_ROUTING };
	struct judgement worst = {};

	for (size_t i = 0; i < ARRAY_SIZE(hooks) && !worst.base.certain; i++) {
		const struct judgement here =
			run_hook(ruleset, sample, hooks[i]);

		if (here.base.certain || !worst.base.chain)
			worst = here;
	}
	return worst;
}

bool nft_eval_drops(struct ruleset *ruleset, const struct sample *sample,
		    struct culprit *culprit)
{
	const struct culprit base =
		run_hook(ruleset, sample, NF_INET_FORWARD).base;

	if (base.certain)
		*culprit = base;
	return base.certain;
}

static bool is_on_forwarding_path(const struct nft_chain *chain)
{
	return chain->hook == NF_INET_PRE_ROUTING ||
	       chain->hook == NF_INET_FORWARD ||
	       chain->hook == NF_INET_POST_ROUTING;
}

void nft_eval_matches(struct ruleset *ruleset, const struct sample *sample,
		      rule_visitor *visit, void *ctx)
{
	struct eval eval = eval_begin(ruleset, sample);
	const struct nft_rule *last;

	eval.visit_match = visit;
	eval.ctx = ctx;
	for_each_item(chain, ruleset->chains)
		if (is_on_forwarding_path(chain) && !chain->is_nat)
			run_base_chain(&eval, chain, &last);
	eval_end(&eval);
}

void nft_eval_actions(struct ruleset *ruleset, const struct sample *sample,
		      action_visitor *visit, void *ctx)
{
	struct eval eval = eval_begin(ruleset, sample);

	eval.visit = visit;
	eval.ctx = ctx;
	for_each_item(chain, ruleset->chains) {
		const struct nft_rule *last;

		if (!is_on_forwarding_path(chain))
			continue;
		eval.table = chain->table;
		if (run_chain(&eval, chain, &last) & RETURNED && chain->drops)
			note_action(&eval, chain, NULL, "drop");
	}
	eval_end(&eval);
}

bool nft_eval_reaches(struct ruleset *ruleset, const struct sample *sample,
		      const struct nlattr *statement)
{
	struct eval eval = eval_begin(ruleset, sample);
	const struct nft_rule *last;
	bool reached = false;

	eval.wanted = statement;
	eval.reached = &reached;
	for_each_item(chain, ruleset->chains)
		if (chain->hook == NF_INET_PRE_ROUTING ||
		    chain->hook == NF_INET_FORWARD)
			run_base_chain(&eval, chain, &last);
	eval_end(&eval);
	return reached;
}

bool nft_eval_translates(struct ruleset *ruleset, const struct sample *sample,
			 struct culprit *culprit)
{
	struct eval eval = eval_begin(ruleset, sample);

	*culprit = (struct culprit){};
	for_each_item(chain, ruleset->chains) {
		const struct nft_rule *last;
		verdicts_t verdicts;

		if (chain->hook != NF_INET_POST_ROUTING || culprit->certain)
			continue;
		eval.translator = NULL;
		verdicts = run_base_chain(&eval, chain, &last);
		if (eval.translator)
			*culprit = (struct culprit){ eval.translator->chain,
						     eval.translator,
						     verdicts == TRANSLATED };
	}
	eval_end(&eval);
	return culprit->rule;
}
