// SPDX-License-Identifier: GPL-2.0-only
/* Reading addresses, ports and protocols out of a rule's tests. */
#include "doctor/nftables/scope.h"

#include <netinet/in.h>
#include <stddef.h>

#include <linux/ip.h>
#include <linux/udp.h>

#include <netlink/attr.h>

#include "doctor/nftables/match.h"

enum field {
	FIELD_OTHER,
	FIELD_ADDRESS,
	FIELD_PORT,
	FIELD_PROTOCOL,
};

/* What the last expression has left in a register. */
struct load {
	enum field field;
	__be32 mask; /* of an address */
	uint16_t first_port; /* from a test of `>=` */
};

struct xnat_match match_of_hosts(struct xnat_prefix hosts)
{
	return (struct xnat_match){ .host = hosts, .last = UINT16_MAX };
}

static __be32 word_of(const struct nlattr *value)
{
	__be32 word = 0;

	nla_memcpy(&word, value, sizeof(word));
	return word;
}

static uint16_t port_of(const struct nlattr *value)
{
	return (uint16_t)(ntohl(word_of(value)) >> 16);
}

static struct load load_payload(const struct nlattr *data)
{
	const uint32_t base = nft_number(data, NFTA_PAYLOAD_BASE);
	const uint32_t offset = nft_number(data, NFTA_PAYLOAD_OFFSET);
	const uint32_t length = nft_number(data, NFTA_PAYLOAD_LEN);

	if (base == NFT_PAYLOAD_TRANSPORT_HEADER && length == sizeof(__be16) &&
	    (offset == offsetof(struct udphdr, source) ||
	     offset == offsetof(struct udphdr, dest)))
		return (struct load){ .field = FIELD_PORT };
	if (base != NFT_PAYLOAD_NETWORK_HEADER || length > sizeof(__be32))
		return (struct load){};
	if (offset == offsetof(struct iphdr, protocol))
		return (struct load){ .field = FIELD_PROTOCOL };
	/* A prefix of whole bytes is a shorter load. */
	if (offset == offsetof(struct iphdr, saddr) ||
	    offset == offsetof(struct iphdr, daddr))
		return (struct load){ .field = FIELD_ADDRESS,
				      .mask = prefix_of(0, 8 * length).mask };
	return (struct load){};
}

static struct load load_masked(struct load load, const struct nlattr *data)
{
	const __be32 mask = word_of(nft_constant(data, NFTA_BITWISE_MASK));
	const uint32_t rest = ~ntohl(mask);

	if (load.field != FIELD_ADDRESS || !mask || rest & (rest + 1) ||
	    word_of(nft_constant(data, NFTA_BITWISE_XOR)))
		return (struct load){};
	load.mask &= mask;
	return load;
}

/* Returns NULL if an earlier test has filled the list. */
static struct matches *empty_list(struct scope *scope, const struct load *load)
{
	struct matches *list =
		load->field == FIELD_PORT ? &scope->ports : &scope->hosts;

	return list->count || load->field == FIELD_OTHER ||
			       load->field == FIELD_PROTOCOL
		       ? NULL
		       : list;
}

static struct xnat_match match_of(const struct load *load,
				  const struct nlattr *value)
{
	if (load->field == FIELD_PORT)
		return (struct xnat_match){ .first = port_of(value),
					    .last = port_of(value) };
	return match_of_hosts((struct xnat_prefix){ word_of(value) & load->mask,
						    load->mask });
}

static void take_ports(struct scope *scope, uint16_t first, uint16_t last)
{
	if (!scope->ports.count && first && first <= last)
		scope->ports.items[scope->ports.count++] =
			(struct xnat_match){ .first = first, .last = last };
}

static void take_cmp(struct scope *scope, struct load *load,
		     const struct nlattr *data)
{
	const struct nlattr *value = nft_constant(data, NFTA_CMP_DATA);
	const uint32_t test = nft_number(data, NFTA_CMP_OP);
	struct matches *list = empty_list(scope, load);

	if (test == NFT_CMP_EQ && load->field == FIELD_PROTOCOL)
		scope->protocol = (uint8_t)(ntohl(word_of(value)) >> 24);
	else if (test == NFT_CMP_EQ && list)
		list->items[list->count++] = match_of(load, value);
	else if (test == NFT_CMP_GTE && load->field == FIELD_PORT)
		load->first_port = port_of(value);
	else if (test == NFT_CMP_LTE && load->field == FIELD_PORT)
		take_ports(scope, load->first_port, port_of(value));
}

/* A set with a name may gain elements later. */
static void take_lookup(struct scope *scope, const struct load *load,
			struct ruleset *ruleset, const struct nft_table *table,
			const struct nlattr *data)
{
	static const char anonymous[] = "__set";
	const char *name = nft_text(data, NFTA_LOOKUP_SET);
	struct matches *list = empty_list(scope, load);
	const struct nft_set *set;

	if (!list || strncmp(name, anonymous, strlen(anonymous)) != 0 ||
	    nft_number(data, NFTA_LOOKUP_FLAGS) == NFT_LOOKUP_F_INV)
		return;
	set = ruleset_set(ruleset, table, name);
	if (!set || set->has_intervals ||
	    set->elements.count > MAX_SCOPE_MATCHES)
		return;
	for_each_item(element, set->elements)
		list->items[list->count++] = match_of(
			load, nft_constant(*element, NFTA_SET_ELEM_KEY));
}

static struct load next_load(struct load load, const char *name,
			     const struct nlattr *data)
{
	/* A load into a later register is part of a concatenation. */
	if (strcmp(name, "payload") == 0 &&
	    nft_number(data, NFTA_PAYLOAD_DREG) == NFT_REG_1)
		return load_payload(data);
	if (strcmp(name, "meta") == 0 &&
	    nft_number(data, NFTA_META_KEY) == NFT_META_L4PROTO)
		return (struct load){ .field = FIELD_PROTOCOL };
	if (strcmp(name, "bitwise") == 0)
		return load_masked(load, data);
	return strcmp(name, "cmp") == 0 ? load : (struct load){};
}

static void take_rule(struct scope *scope, struct ruleset *ruleset,
		      const struct nft_rule *rule)
{
	const struct nlattr *expression;
	struct load load = {};
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const char *name = nft_text(expression, NFTA_EXPR_NAME);
		const struct nlattr *data =
			nft_child(expression, NFTA_EXPR_DATA);

		if (strcmp(name, "cmp") == 0)
			take_cmp(scope, &load, data);
		else if (strcmp(name, "lookup") == 0)
			take_lookup(scope, &load, ruleset, rule->chain->table,
				    data);
		else if (strcmp(name, "range") == 0 &&
			 load.field == FIELD_PORT &&
			 nft_number(data, NFTA_RANGE_OP) == NFT_RANGE_EQ)
			take_ports(scope,
				   port_of(nft_constant(data,
							NFTA_RANGE_FROM_DATA)),
				   port_of(nft_constant(data,
							NFTA_RANGE_TO_DATA)));
		load = next_load(load, name, data);
	}
}

/* Of its last expression; NULL if that is no plain verdict. */
static const struct nlattr *verdict_of(const struct nft_rule *rule)
{
	const struct nlattr *expression, *last = NULL;
	int left;

	nla_for_each_nested(expression, rule->expressions, left)
		last = expression;
	if (strcmp(nft_text(last, NFTA_EXPR_NAME), "immediate") != 0)
		return NULL;
	return nft_child(
		nft_child(nft_child(last, NFTA_EXPR_DATA), NFTA_IMMEDIATE_DATA),
		NFTA_DATA_VERDICT);
}

bool rule_returns(const struct nft_rule *rule)
{
	return (int32_t)nft_number(verdict_of(rule), NFTA_VERDICT_CODE) ==
	       NFT_RETURN;
}

/* The kernel counts a chain's own rules among its uses, and each jump or map element. */
static const struct nft_rule *only_caller(const struct ruleset *ruleset,
					  const struct nft_chain *chain)
{
	if (chain->uses != chain->rule_count + 1)
		return NULL;
	for_each_item(rule, ruleset->rules)
		if (rule->chain->table == chain->table &&
		    strcmp(nft_text(verdict_of(rule), NFTA_VERDICT_CHAIN),
			   chain->name) == 0)
			return rule;
	return NULL;
}

struct scope rule_scope(struct ruleset *ruleset, const struct nft_rule *rule)
{
	struct scope scope = {};

	for (int depth = 0; rule && depth <= MAX_JUMP_DEPTH; depth++) {
		take_rule(&scope, ruleset, rule);
		rule = only_caller(ruleset, rule->chain);
	}
	for (size_t i = 0; i < scope.ports.count; i++) {
		/* keep-in-kernel has no port 0. */
		if (!scope.ports.items[i].first)
			scope.ports.count = 0;
		if (has_ports(scope.protocol))
			scope.ports.items[i].protocol = scope.protocol;
	}
	return scope;
}
