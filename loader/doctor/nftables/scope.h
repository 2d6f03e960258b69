/* SPDX-License-Identifier: GPL-2.0-only */
/* The hosts, ports and protocol that a rule is confined to. */
#pragma once

#include <xnat/policy.h>

#include "netfilter/ruleset.h"

#define MAX_SCOPE_MATCHES 8

struct matches {
	struct xnat_match items[MAX_SCOPE_MATCHES];
	size_t count;
};

/* Any list that is not empty covers all of the rule's packets. */
struct scope {
	struct matches hosts, ports;
	uint8_t protocol; /* or 0 */
};

/* It includes the tests on the way to the rule, as far as there is only one way. */
struct scope rule_scope(struct ruleset *ruleset, const struct nft_rule *rule);
struct xnat_match match_of_hosts(struct xnat_prefix hosts);
/* Whether the rule's verdict is `return`. */
bool rule_returns(const struct nft_rule *rule);
