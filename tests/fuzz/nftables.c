// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer target for reading and evaluating nftables rules. The input is the
 * netlink messages that the kernel answers with. Whatever they are, evaluation ends,
 * and what it finds for all of a LAN's packets it also finds for one of them.
 */
#include <netinet/in.h>

#include "doctor/nftables/eval.h"
#include "fuzz.h"
#include "mock_nftables.h"

#define MARK 0x10000000

/* A finding prints these names, and counts the rule's place in its chain. */
static void check_culprit(const struct ruleset *ruleset,
			  const struct culprit *culprit)
{
	const struct nft_chain *chain = culprit->chain;
	const struct nft_rule *rule = culprit->rule;

	require(ruleset_chain(ruleset, chain->table, chain->name),
		"a culprit's chain can be found by its name",
		chain->table->name);
	require(!rule || (rule->chain == chain &&
			  (size_t)(rule - ruleset->rules.items) -
					  chain->first_rule <
				  chain->rule_count),
		"a culprit's rule is in its chain", chain->name);
}

static void check_action(const struct culprit *culprit, const char *action,
			 void *ctx)
{
	require(*action, "an action has a name", "");
	check_culprit(ctx, culprit);
}

struct result {
	bool drops, may_translate, translates;
};

static struct result evaluate(struct ruleset *ruleset,
			      const struct sample *sample)
{
	struct result result;
	struct culprit culprit;

	result.drops = nft_eval_drops(ruleset, sample, &culprit);
	if (result.drops)
		check_culprit(ruleset, &culprit);
	result.may_translate = nft_eval_translates(ruleset, sample, &culprit);
	if (result.may_translate)
		check_culprit(ruleset, &culprit);
	result.translates = culprit.certain;
	nft_eval_actions(ruleset, sample, check_action, ruleset);
	return result;
}

/* `one` is among the packets that `all` stands for. */
static void compare(struct ruleset *ruleset, const struct sample *all,
		    const struct sample *one)
{
	const struct result of_all = evaluate(ruleset, all);
	const struct result of_one = evaluate(ruleset, one);

	require(!of_all.drops || of_one.drops,
		"what drops all packets drops one", "");
	require(!of_all.translates || of_one.translates,
		"what translates all packets translates one", "");
	require(!of_one.may_translate || of_all.may_translate,
		"what may translate one packet may translate some", "");
}

static void try_samples(struct ruleset *ruleset)
{
	static const struct device lan = { .ifindex = 2, .name = "lan0" };
	static const struct device wan = { .ifindex = 3, .name = "wan0" };
	const __be32 host = htonl(0xc0a8010a);
	struct sample all =
		sample_outbound(&lan, &wan, prefix_of(host, 24), MARK);
	struct sample one = all;

	one.source = prefix_of(host, 32);
	one.port = 443;
	one.mark_mask = UINT32_MAX;
	compare(ruleset, &all, &one);

	all = (struct sample){ .in = &wan,
			       .out = &lan,
			       .destination = prefix_of(host, 24),
			       .protocol = IPPROTO_UDP,
			       .is_answer = true };
	one = all;
	one.source = SAMPLE_REMOTE;
	one.destination = prefix_of(host, 32);
	one.port = 53;
	one.mark = one.mark_mask = MARK;
	compare(ruleset, &all, &one);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ruleset ruleset CLEANUP(ruleset_free) = {};

	mock_nftables(data, size);
	if (ruleset_dump(&ruleset))
		try_samples(&ruleset);
	return 0;
}
