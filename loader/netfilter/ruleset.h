/* SPDX-License-Identifier: GPL-2.0-only */
/* The nftables rules that apply to IPv4, including those of iptables-nft. */
#pragma once

#include "kernel/netlink.h"

#define NO_NUMBER UINT32_MAX

/* Names and attributes point into the ruleset's messages. */
struct nft_table {
	const char *name;
	uint8_t family;
	bool dormant;
};

struct nft_rule {
	const struct nft_chain *chain;
	const struct nlattr *expressions;
	uint64_t handle;
};

struct nft_chain {
	const struct nft_table *table;
	const char *name;
	uint32_t hook; /* NO_NUMBER for one that is only jumped to */
	bool drops; /* by its policy */
	bool is_nat;
	uint32_t uses; /* by its own rules, and by jumps to it */
	size_t first_rule, rule_count;
};

struct nft_set {
	const struct nft_table *table;
	const char *name;
	uint32_t object_type; /* of a map to objects, or NO_NUMBER */
	bool has_intervals;
	bool is_dynamic; /* elements come with packets, or time out */
	bool was_asked, is_read;
	VECTOR(const struct nlattr *) elements;
};

struct ruleset {
	struct nl_sock *socket;
	VECTOR(struct nl_msg *) messages;
	VECTOR(struct nft_table) tables;
	VECTOR(struct nft_chain) chains;
	VECTOR(struct nft_rule) rules;
	VECTOR(struct nft_set) sets;
	bool with_ipv6; /* set by the caller, to read the tables of IPv6 too */
	bool untracks; /* some rule keeps packets from conntrack */
};

/* A kernel without nftables has an empty one. Returns false if it is unreadable. */
bool ruleset_read(struct ruleset *ruleset);
/* The same, but it asks even a kernel that has not loaded nftables. */
bool ruleset_dump(struct ruleset *ruleset);
void ruleset_free(struct ruleset *ruleset);

struct nft_chain *ruleset_chain(const struct ruleset *ruleset,
				const struct nft_table *table,
				const char *name);
/* With its elements, which are read at the first call; or NULL. */
const struct nft_set *ruleset_set(struct ruleset *ruleset,
				  const struct nft_table *table,
				  const char *name);
/* As nft(8) spells it. */
const char *nft_family_name(const struct nft_table *table);

/* Members of a nest, which may be NULL. If absent or malformed: NULL, NO_NUMBER or "". */
const struct nlattr *nft_child(const struct nlattr *parent, int type);
uint32_t nft_number(const struct nlattr *parent, int type);
const char *nft_text(const struct nlattr *parent, int type);
/* The same for a message's own attributes. */
const struct nlattr *nft_field(struct nlmsghdr *message, int type);
const char *nft_field_text(struct nlmsghdr *message, int type);
uint8_t nft_family(const struct nlmsghdr *message);
