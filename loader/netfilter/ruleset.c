// SPDX-License-Identifier: GPL-2.0-only
/* Reading tables, chains, rules and sets over netlink. */
#include "netfilter/ruleset.h"

#include <arpa/inet.h>
#include <endian.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <netlink/attr.h>

#include "kernel/netfilter.h"

/* How often to start again on a ruleset that changed while it was being read. */
#define READ_TRIES 4

struct dump {
	struct ruleset *ruleset;
	/* Returns false if the ruleset would be wrong without this message. */
	bool (*take)(const struct dump *dump, struct nlmsghdr *message);
	struct nft_set *set; /* whose elements are wanted */
	bool failed;
};

const struct nlattr *nft_child(const struct nlattr *parent, int type)
{
	return parent ? nla_find(nla_data(parent), nla_len(parent), type)
		      : NULL;
}

static uint32_t number_of(const struct nlattr *attribute)
{
	return attribute && nla_len(attribute) == sizeof(__be32)
		       ? ntohl(nla_get_u32(attribute))
		       : NO_NUMBER;
}

static const char *text_of(const struct nlattr *attribute)
{
	return attribute && memchr(nla_data(attribute), '\0',
				   (size_t)nla_len(attribute))
		       ? nla_get_string(attribute)
		       : "";
}

uint32_t nft_number(const struct nlattr *parent, int type)
{
	return number_of(nft_child(parent, type));
}

const char *nft_text(const struct nlattr *parent, int type)
{
	return text_of(nft_child(parent, type));
}

const struct nlattr *nft_field(struct nlmsghdr *message, int type)
{
	return nlmsg_find_attr(message, sizeof(struct nfgenmsg), type);
}

const char *nft_field_text(struct nlmsghdr *message, int type)
{
	return text_of(nft_field(message, type));
}

static bool has_flag(struct nlmsghdr *message, int type, uint32_t flag)
{
	const uint32_t flags = number_of(nft_field(message, type));

	return flags != NO_NUMBER && flags & flag;
}

uint8_t nft_family(const struct nlmsghdr *message)
{
	const struct nfgenmsg *header = nlmsg_data(message);

	return nlmsg_valid_hdr(message, sizeof(*header)) ? header->nfgen_family
							 : NFPROTO_UNSPEC;
}

static const struct nft_table *table_of(const struct ruleset *ruleset,
					struct nlmsghdr *message, int type)
{
	for_each_item(table, ruleset->tables)
		if (table->family == nft_family(message) &&
		    strcmp(table->name, nft_field_text(message, type)) == 0)
			return table;
	return NULL;
}

struct nft_chain *ruleset_chain(const struct ruleset *ruleset,
				const struct nft_table *table, const char *name)
{
	for_each_item(chain, ruleset->chains)
		if (chain->table == table && strcmp(chain->name, name) == 0)
			return chain;
	return NULL;
}

static bool take_table(const struct dump *dump, struct nlmsghdr *message)
{
	const struct nft_table table = {
		.name = nft_field_text(message, NFTA_TABLE_NAME),
		.family = nft_family(message),
		.dormant = has_flag(message, NFTA_TABLE_FLAGS,
				    NFT_TABLE_F_DORMANT),
	};

	return VECTOR_PUSH(dump->ruleset->tables, table);
}

static bool take_chain(const struct dump *dump, struct nlmsghdr *message)
{
	const struct nft_table *table =
		table_of(dump->ruleset, message, NFTA_CHAIN_TABLE);
	const struct nft_chain chain = {
		.table = table,
		.name = nft_field_text(message, NFTA_CHAIN_NAME),
		.hook = nft_number(nft_field(message, NFTA_CHAIN_HOOK),
				   NFTA_HOOK_HOOKNUM),
		.drops = number_of(nft_field(message, NFTA_CHAIN_POLICY)) ==
			 NF_DROP,
		.is_nat = strcmp(nft_field_text(message, NFTA_CHAIN_TYPE),
				 "nat") == 0,
		.uses = number_of(nft_field(message, NFTA_CHAIN_USE)),
	};

	return !table || table->dormant ||
	       VECTOR_PUSH(dump->ruleset->chains, chain);
}

static bool untracks(const struct nft_rule *rule)
{
	const struct nlattr *expression;
	int left;

	nla_for_each_nested(expression, rule->expressions, left)
		if (strcmp(nft_text(expression, NFTA_EXPR_NAME), "notrack") ==
		    0)
			return true;
	return false;
}

/* The kernel lists a chain's rules together, and in order. */
static bool take_rule(const struct dump *dump, struct nlmsghdr *message)
{
	struct ruleset *ruleset = dump->ruleset;
	struct nft_chain *chain = ruleset_chain(
		ruleset, table_of(ruleset, message, NFTA_RULE_TABLE),
		nft_field_text(message, NFTA_RULE_CHAIN));
	const struct nlattr *expressions =
		nft_field(message, NFTA_RULE_EXPRESSIONS);
	struct nft_rule *rule;

	if (!chain || !expressions)
		return true;
	if (chain->rule_count &&
	    chain->first_rule + chain->rule_count != ruleset->rules.count)
		return false;
	rule = VECTOR_ADD(ruleset->rules);
	if (!rule)
		return false;
	*rule = (struct nft_rule){
		.chain = chain,
		.expressions = expressions,
		.handle = be64toh(
			nla_get_u64(nft_field(message, NFTA_RULE_HANDLE))),
	};
	if (!chain->rule_count++)
		chain->first_rule = ruleset->rules.count - 1;
	ruleset->untracks |= untracks(rule);
	return true;
}

static bool take_set(const struct dump *dump, struct nlmsghdr *message)
{
	const struct nft_set set = {
		.table = table_of(dump->ruleset, message, NFTA_SET_TABLE),
		.name = nft_field_text(message, NFTA_SET_NAME),
		.object_type = number_of(nft_field(message, NFTA_SET_OBJ_TYPE)),
		.has_intervals =
			has_flag(message, NFTA_SET_FLAGS, NFT_SET_INTERVAL),
		.is_dynamic = has_flag(message, NFTA_SET_FLAGS,
				       NFT_SET_TIMEOUT | NFT_SET_EVAL),
	};

	return VECTOR_PUSH(dump->ruleset->sets, set);
}

static bool take_elements(const struct dump *dump, struct nlmsghdr *message)
{
	const struct nlattr *list =
		nft_field(message, NFTA_SET_ELEM_LIST_ELEMENTS);
	const struct nlattr *element;
	int left;

	if (!list)
		return true;
	nla_for_each_nested(element, list, left)
		/* NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers. */
		if (!VECTOR_PUSH(dump->set->elements, element))
			return false;
	return true;
}

static int take_message(struct nl_msg *message, void *ctx)
{
	struct dump *dump = ctx;
	const uint8_t family = nft_family(nlmsg_hdr(message));
	struct nl_msg **kept;

	if (family != NFPROTO_IPV4 && family != NFPROTO_INET &&
	    !(family == NFPROTO_IPV6 && dump->ruleset->with_ipv6))
		return NL_OK;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers. */
	kept = VECTOR_ADD(dump->ruleset->messages);
	if (kept)
		nlmsg_get(*kept = message);
	dump->failed |= !kept || !dump->take(dump, nlmsg_hdr(message));
	return NL_OK;
}

/* Returns libnl's code. */
static int run_dump(struct ruleset *ruleset, int type, typeof(take_table) *take,
		    struct nft_set *set)
{
	struct dump dump = { .ruleset = ruleset, .take = take, .set = set };
	const struct nfgenmsg header = {
		.nfgen_family = set ? set->table->family : NFPROTO_UNSPEC,
	};
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_DUMP,
				&header, sizeof(header));
	int error;

	if (request && set &&
	    (nla_put_string(request, NFTA_SET_ELEM_LIST_TABLE,
			    set->table->name) ||
	     nla_put_string(request, NFTA_SET_ELEM_LIST_SET, set->name)))
		return -NLE_NOMEM;
	error = netlink_ask(ruleset->socket, request, take_message, &dump);
	return dump.failed ? -NLE_FAILURE : error;
}

static int read_all(struct ruleset *ruleset)
{
	ruleset->socket = netlink_connect(NETLINK_NETFILTER);
	if (!ruleset->socket)
		return 0;
	return run_dump(ruleset, NFT_MSG_GETTABLE, take_table, NULL)
		?: run_dump(ruleset, NFT_MSG_GETCHAIN, take_chain, NULL)
		?: run_dump(ruleset, NFT_MSG_GETRULE, take_rule, NULL)
		?: run_dump(ruleset, NFT_MSG_GETSET, take_set, NULL);
}

/* Asking a kernel that has no rules would load modules to no purpose. */
bool ruleset_read(struct ruleset *ruleset)
{
	return !nftables_is_loaded() || ruleset_dump(ruleset);
}

bool ruleset_dump(struct ruleset *ruleset)
{
	int error = -NLE_DUMP_INTR;

	for (int i = 0; i < READ_TRIES && error == -NLE_DUMP_INTR; i++) {
		error = read_all(ruleset);
		if (error)
			ruleset_free(ruleset);
	}
	/* That is how nfnetlink refuses a subsystem that the kernel lacks. */
	return !error || error == -NLE_INVAL;
}

void ruleset_free(struct ruleset *ruleset)
{
	for_each_item(set, ruleset->sets)
		VECTOR_FREE(set->elements);
	for_each_item(message, ruleset->messages)
		nlmsg_free(*message);
	VECTOR_FREE(ruleset->sets);
	VECTOR_FREE(ruleset->rules);
	VECTOR_FREE(ruleset->chains);
	VECTOR_FREE(ruleset->tables);
	VECTOR_FREE(ruleset->messages);
	free_socket(&ruleset->socket);
	*ruleset = (struct ruleset){ .with_ipv6 = ruleset->with_ipv6 };
}

const struct nft_set *ruleset_set(struct ruleset *ruleset,
				  const struct nft_table *table,
				  const char *name)
{
	for_each_item(set, ruleset->sets) {
		if (set->table != table || strcmp(set->name, name) != 0)
			continue;
		if (!set->was_asked)
			set->is_read = !run_dump(ruleset, NFT_MSG_GETSETELEM,
						 take_elements, set);
		set->was_asked = true;
		return set->is_read ? set : NULL;
	}
	return NULL;
}

const char *nft_family_name(const struct nft_table *table)
{
	return table->family == NFPROTO_INET ? "inet" : "ip";
}
