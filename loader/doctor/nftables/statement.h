/* SPDX-License-Identifier: GPL-2.0-only */
/* What an expression does, whatever the packet. */
#pragma once

#include "netfilter/ruleset.h"

/* What the expression does to a packet, other than to drop it; or NULL. */
const char *statement_action(const char *name, const struct nlattr *data);
/* Why the rule must see every packet, as in "enforces a quota"; or NULL. */
const char *rule_needs_every_packet(const struct ruleset *ruleset,
				    const struct nft_rule *rule,
				    uint8_t protocol);
