/* SPDX-License-Identifier: GPL-2.0-only */
/* Matching a rule against a sample. A test of unknown bits gives MATCH_MAYBE. */
#pragma once

#include <linux/netfilter/nf_tables.h>

#include "netfilter/ruleset.h"
#include "doctor/nftables/sample.h"

/* Ordered so that a rule's result is the minimum of its tests' results. */
enum match {
	MATCH_NEVER,
	MATCH_MAYBE,
	MATCH_ALWAYS,
};

/* As deep as the kernel lets jumps go. */
#define MAX_JUMP_DEPTH 16
#define REGISTER_BYTES (NFT_REG_SIZE * NFT_REG_MAX)

struct matcher {
	struct ruleset *ruleset;
	const struct nft_table *table;
	const struct sample *sample;
	uint8_t value[REGISTER_BYTES];
	uint8_t known[REGISTER_BYTES];
};

/* The value that an expression or a set's element holds as `type`, or NULL. */
const struct nlattr *nft_constant(const struct nlattr *data, int type);

enum match match_expression(struct matcher *matcher, const char *name,
			    const struct nlattr *data);

typedef void element_visitor(const struct nlattr *element, void *ctx);

/* Visits the elements that a lookup may find; with NULL, if they are unknown. */
enum match match_lookup(struct matcher *matcher, const struct nlattr *data,
			element_visitor *visit, void *ctx);
