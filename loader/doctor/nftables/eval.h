/* SPDX-License-Identifier: GPL-2.0-only */
/* What the chains would do with a sample packet. */
#pragma once

#include "netfilter/ruleset.h"
#include "doctor/nftables/sample.h"

struct culprit {
	const struct nft_chain *chain;
	const struct nft_rule *rule; /* NULL for the chain's policy */
	bool certain;
};

/* With no chain, nothing drops the packets. Unless it is certain, some may pass. */
struct judgement {
	struct culprit
		base; /* in the hook's own chain, even if that rule only jumps */
	struct culprit cause; /* the rule or policy that drops */
};

/* Of the first hook that drops it for certain, or else of the first that may. */
struct judgement nft_eval_path(struct ruleset *ruleset,
			       const struct sample *sample);
/*
 * Whether a forward chain drops every packet that the sample stands for. The
 * culprit is that chain's own rule, even if the rule only jumps.
 */
bool nft_eval_drops(struct ruleset *ruleset, const struct sample *sample,
		    struct culprit *culprit);
/* Whether a masquerade or SNAT rule may translate some of it. */
bool nft_eval_translates(struct ruleset *ruleset, const struct sample *sample,
			 struct culprit *culprit);
/* Whether some of it may get as far as that statement, before or as it is forwarded. */
bool nft_eval_reaches(struct ruleset *ruleset, const struct sample *sample,
		      const struct nlattr *statement);

/* `action` is a verb, such as "drop". */
typedef void action_visitor(const struct culprit *culprit, const char *action,
			    void *ctx);
/* Visits each rule or policy on the forwarding path that may do more than accept it. */
void nft_eval_actions(struct ruleset *ruleset, const struct sample *sample,
		      action_visitor *visit, void *ctx);

typedef void rule_visitor(const struct nft_rule *rule, void *ctx);
/* Visits each rule on the forwarding path that may match, except in NAT chains. */
void nft_eval_matches(struct ruleset *ruleset, const struct sample *sample,
		      rule_visitor *visit, void *ctx);
