// SPDX-License-Identifier: GPL-2.0-only
/* Rules that erase the mark by which the firewall knows xnat's inbound flows. */
#include "doctor/doctor.h"

#include <netinet/in.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/xt_mark.h>

struct search {
	uint32_t mark;
	struct culprit found;
};

static bool target_erases(const struct nlattr *data, uint32_t mark)
{
	const struct nlattr *info = nft_child(data, NFTA_TARGET_INFO);
	struct xt_mark_tginfo2 change = {};

	nla_memcpy(&change, info, sizeof(change));
	return strcmp(nft_text(data, NFTA_TARGET_NAME), "MARK") == 0 &&
	       change.mask & ~change.mark & mark;
}

/* A rule that reads the mark before it sets it is taken to keep the other bits. */
static bool erases(const struct nft_rule *rule, uint32_t mark)
{
	const struct nlattr *expression;
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const char *name = nft_text(expression, NFTA_EXPR_NAME);
		const struct nlattr *data =
			nft_child(expression, NFTA_EXPR_DATA);

		if (strcmp(name, "target") == 0)
			return target_erases(data, mark);
		if (strcmp(name, "meta") == 0 &&
		    nft_number(data, NFTA_META_KEY) == NFT_META_MARK)
			return nft_child(data, NFTA_META_SREG);
	}
	return false;
}

static void note_rule(const struct culprit *culprit, const char *action,
		      void *ctx)
{
	struct search *search = ctx;

	if (!search->found.rule && strcmp(action, "mark") == 0 &&
	    culprit->chain->hook != NF_INET_POST_ROUTING &&
	    erases(culprit->rule, search->mark))
		search->found = *culprit;
}

bool doctor_check_mark(struct doctor *doctor, struct sample sample)
{
	struct search search = { .mark = sample.mark };
	struct ruleset *ruleset = &doctor->env.ruleset;
	struct culprit dropper;

	sample.mark = 0;
	if (!search.mark || !nft_eval_drops(ruleset, &sample, &dropper))
		return true;
	/* The rule may be for only some remote hosts. */
	sample.source = (struct xnat_prefix){};
	sample.mark = search.mark;
	nft_eval_actions(ruleset, &sample, note_rule, &search);
	if (!search.found.rule)
		return true;
	REPORT(doctor, SEVERITY_FAULT, "mark-erased",
	       .interface = sample.out->name,
	       .message = FORMAT(
		       doctor,
		       "%s overwrites the packet mark. That erases xnat's bit 0x%x, and the firewall then drops the inbound flows that the rule matches.",
		       doctor_name_culprit(doctor, &search.found), search.mark),
	       .remedy = FORMAT(
		       doctor,
		       "Have the rule keep that bit, as 'meta mark set meta mark | VALUE' does, or accept the flows by their address: 'ip daddr %s accept'.",
		       prefix_word(&sample.destination).text));
	return false;
}
