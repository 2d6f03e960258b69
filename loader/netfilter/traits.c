// SPDX-License-Identifier: GPL-2.0-only
/* Searching the rules' expressions for clocks, marks and sets. */
#include "netfilter/traits.h"

#include <netinet/in.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <zlib.h>

#include "kernel/netfilter.h"
#include "netfilter/ruleset.h"

static uint32_t set_id(uint8_t family, const char *table, const char *name)
{
	return (uint32_t)crc32_z(
		crc32_z(family, (const Bytef *)table, strlen(table) + 1),
		(const Bytef *)name, strlen(name));
}

static struct address_set *find_set(const struct ruleset_traits *traits,
				    uint32_t id)
{
	for_each_item(set, traits->sets)
		if (set->id == id)
			return set;
	return NULL;
}

const struct address_set *traits_set(const struct ruleset_traits *traits,
				     uint8_t family, const char *table,
				     const char *name)
{
	return find_set(traits, set_id(family, table, name));
}

static bool is_named(const struct nlattr *expression, const char *name)
{
	return strcmp(nft_text(expression, NFTA_EXPR_NAME), name) == 0;
}

/* Whether it loads a source or destination address, of either version, into `reg`. */
static bool loads_address(const struct nlattr *expression, uint32_t reg)
{
	const struct nlattr *data = nft_child(expression, NFTA_EXPR_DATA);
	const uint32_t offset = nft_number(data, NFTA_PAYLOAD_OFFSET);
	const uint32_t size = nft_number(data, NFTA_PAYLOAD_LEN);

	return is_named(expression, "payload") &&
	       nft_number(data, NFTA_PAYLOAD_DREG) == reg &&
	       nft_number(data, NFTA_PAYLOAD_BASE) ==
		       NFT_PAYLOAD_NETWORK_HEADER &&
	       (size == sizeof(struct in_addr)
			? offset == 12 || offset == 16
			: size == sizeof(struct in6_addr) &&
				  (offset == 8 || offset == 24));
}

static void note_set(struct ruleset_traits *traits,
		     const struct ruleset *ruleset,
		     const struct nft_table *table, const char *name,
		     bool by_address)
{
	struct address_set *found =
		find_set(traits, set_id(table->family, table->name, name));

	for_each_item(set, ruleset->sets)
		if (set->table == table && strcmp(set->name, name) == 0)
			traits->changes_silently |= set->is_dynamic;
	if (!found)
		return;
	found->is_used = true;
	found->has_other_keys |= !by_address;
}

/* iptables-nft's extensions. Any of these may give another answer with no event. */
static void note_extension(struct ruleset_traits *traits, const char *name)
{
	static const char *const silent[] = { "time", "set", "recent", NULL };

	traits->changes_silently |= is_one_of(name, silent);
	traits->uses_ct_mark |= strcasecmp(name, "connmark") == 0;
}

static void note_expression(struct ruleset_traits *traits,
			    const struct ruleset *ruleset,
			    const struct nft_rule *rule,
			    const struct nlattr *expression,
			    const struct nlattr *previous)
{
	const struct nlattr *data = nft_child(expression, NFTA_EXPR_DATA);
	const struct nft_table *table = rule->chain->table;

	if (is_named(expression, "lookup")) {
		note_set(traits, ruleset, table,
			 nft_text(data, NFTA_LOOKUP_SET),
			 loads_address(previous,
				       nft_number(data, NFTA_LOOKUP_SREG)));
	} else if (is_named(expression, "objref")) {
		note_set(traits, ruleset, table,
			 nft_text(data, NFTA_OBJREF_SET_NAME), false);
	} else if (is_named(expression, "meta")) {
		const uint32_t key = nft_number(data, NFTA_META_KEY);

		traits->changes_silently |=
			key >= NFT_META_TIME_NS && key <= NFT_META_TIME_HOUR;
	} else if (is_named(expression, "ct")) {
		traits->uses_ct_mark |=
			nft_number(data, NFTA_CT_KEY) == NFT_CT_MARK;
	} else if (is_named(expression, "match")) {
		note_extension(traits, nft_text(data, NFTA_MATCH_NAME));
	} else if (is_named(expression, "target")) {
		note_extension(traits, nft_text(data, NFTA_TARGET_NAME));
	}
}

static void note_rule(struct ruleset_traits *traits,
		      const struct ruleset *ruleset,
		      const struct nft_rule *rule)
{
	const struct nlattr *expression, *previous = NULL;
	int left;

	if (rule->chain->hook == NF_INET_LOCAL_IN ||
	    rule->chain->hook == NF_INET_LOCAL_OUT)
		return;
	nla_for_each_nested(expression, rule->expressions, left) {
		note_expression(traits, ruleset, rule, expression, previous);
		previous = expression;
	}
}

/* Such a set need not be declared so, and any chain may fill it. */
static void find_filled_sets(struct ruleset *ruleset,
			     const struct nft_rule *rule)
{
	const struct nlattr *expression;
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const char *name =
			nft_text(nft_child(expression, NFTA_EXPR_DATA),
				 NFTA_DYNSET_SET_NAME);

		if (!is_named(expression, "dynset"))
			continue;
		for_each_item(set, ruleset->sets)
			set->is_dynamic |= set->table == rule->chain->table &&
					   strcmp(set->name, name) == 0;
	}
}

void traits_read(struct ruleset_traits *traits)
{
	struct ruleset ruleset CLEANUP(ruleset_free) = { .with_ipv6 = true };
	const bool has_legacy = has_legacy_table(NULL);
	const bool is_unknown = !ruleset_read(&ruleset) || has_legacy;

	traits->sets.count = 0;
	traits->has_legacy_tables = has_legacy;
	traits->changes_silently = is_unknown;
	traits->uses_ct_mark |= is_unknown;
	traits->has_nat_chain = has_legacy_table("nat");
	for_each_item(chain, ruleset.chains)
		traits->has_nat_chain |=
			chain->is_nat && chain->table->family != NFPROTO_IPV6;
	for_each_item(set, ruleset.sets) {
		struct address_set *added =
			set->table ? VECTOR_ADD(traits->sets) : NULL;

		if (!added)
			continue;
		added->id =
			set_id(set->table->family, set->table->name, set->name);
		added->has_intervals = set->has_intervals;
	}
	for_each_item(rule, ruleset.rules)
		find_filled_sets(&ruleset, rule);
	for_each_item(rule, ruleset.rules)
		note_rule(traits, &ruleset, rule);
}

void traits_free(struct ruleset_traits *traits)
{
	VECTOR_FREE(traits->sets);
	*traits = (struct ruleset_traits){};
}
