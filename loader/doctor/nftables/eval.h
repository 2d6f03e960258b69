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
