/* SPDX-License-Identifier: GPL-2.0-only */
/* A rule's loads and tests, run on a sample. What is not known may go either way. */
#pragma once

#include <linux/netfilter/nf_tables.h>

#include "doctor/nftables/ruleset.h"
#include "doctor/nftables/sample.h"

/* In this order, so that the least of a rule's tests is the rule's. */
enum match {
	MATCH_NEVER,
	MATCH_MAYBE,
	MATCH_ALWAYS,
};

#define REGISTER_BYTES (NFT_REG_SIZE * NFT_REG_MAX)

struct matcher {
	struct ruleset *ruleset;
	const struct nft_table *table;
	const struct sample *sample;
	uint8_t value[REGISTER_BYTES];
	uint8_t known[REGISTER_BYTES];
};

enum match match_expression(struct matcher *matcher, const char *name,
			    const struct nlattr *data);

typedef void element_visitor(const struct nlattr *element, void *ctx);

/* Visits the elements that a lookup may find; with NULL, if they are unknown. */
enum match match_lookup(struct matcher *matcher, const struct nlattr *data,
			element_visitor *visit, void *ctx);
