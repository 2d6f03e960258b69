/* SPDX-License-Identifier: GPL-2.0-only */
/* Rules that must see every packet, and so miss most of an offloaded flow. */
#pragma once

#include "netfilter/ruleset.h"
#include "state/instance.h"

struct bypassed_rule {
	const struct nft_rule *rule;
	const char *need; /* as in "enforces a quota" */
	const char *keep; /* the value of keep-in-kernel that it needs */
};

typedef void bypass_visitor(const struct bypassed_rule *bypassed, void *ctx);

int bypass_find(const struct instance *instance, const struct network *net,
		struct ruleset *ruleset, bypass_visitor *visit, void *ctx);
