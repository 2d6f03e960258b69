// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each rule is run on a sample packet, as far as it tests interfaces and the
 * source address. That tells a rule for the LAN from, say, Docker's. Any other
 * test is taken to match.
 */
#include "kernel/masquerade.h"

#include <arpa/inet.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/nfnetlink.h>

#include <netlink/attr.h>

#include "kernel/netlink.h"

#define IP_SOURCE_OFFSET 12

struct search {
	const struct sample_packet *packet;
	struct rule_place *place;
	bool found;
	/* Rules load a register and test it at once, so one stands for all. */
	uint8_t value[NFT_REG_SIZE];
	bool value_is_known;
};

static const struct nlattr *child(const struct nlattr *parent, int type)
{
	return parent ? nla_find(nla_data(parent), nla_len(parent), type)
		      : NULL;
}

static uint32_t number(const struct nlattr *parent, int type)
{
	const struct nlattr *attribute = child(parent, type);

	return attribute ? ntohl(nla_get_u32(attribute)) : UINT32_MAX;
}

static const char *text(const struct nlattr *attribute)
{
	return attribute ? nla_get_string(attribute) : "";
}

static void load(struct search *search, const void *value, size_t size)
{
	memset(search->value, 0, sizeof(search->value));
	memcpy(search->value, value, size);
	search->value_is_known = true;
}

static void run_meta(struct search *search, const struct nlattr *data)
{
	const uint32_t key = number(data, NFTA_META_KEY);
	const struct device *device =
		key == NFT_META_IIF || key == NFT_META_IIFNAME
			? search->packet->lan
			: search->packet->wan;
	const uint8_t family = NFPROTO_IPV4;

	if (key == NFT_META_IIF || key == NFT_META_OIF)
		load(search, &device->ifindex, sizeof(device->ifindex));
	else if (key == NFT_META_IIFNAME || key == NFT_META_OIFNAME)
		load(search, device->name, strlen(device->name));
	else if (key == NFT_META_NFPROTO)
		load(search, &family, sizeof(family));
}

static void run_payload(struct search *search, const struct nlattr *data)
{
	if (number(data, NFTA_PAYLOAD_BASE) == NFT_PAYLOAD_NETWORK_HEADER &&
	    number(data, NFTA_PAYLOAD_OFFSET) == IP_SOURCE_OFFSET)
		load(search, &search->packet->saddr, sizeof(__be32));
}

static const uint8_t *constant(const struct nlattr *data, int type,
			       size_t *size)
{
	const struct nlattr *value = child(child(data, type), NFTA_DATA_VALUE);

	*size = value ? (size_t)nla_len(value) : 0;
	return *size && *size <= NFT_REG_SIZE ? nla_data(value) : NULL;
}

static void run_bitwise(struct search *search, const struct nlattr *data)
{
	size_t size;
	const uint8_t *mask = constant(data, NFTA_BITWISE_MASK, &size);

	search->value_is_known &= mask != NULL;
	for (size_t i = 0; mask && i < size; i++)
		search->value[i] &= mask[i];
}

static bool may_match(const struct search *search, const struct nlattr *data)
{
	const uint32_t test = number(data, NFTA_CMP_OP);
	size_t size;
	const uint8_t *wanted = constant(data, NFTA_CMP_DATA, &size);

	if (!search->value_is_known || !wanted || test > NFT_CMP_NEQ)
		return true;
	return (memcmp(search->value, wanted, size) == 0) ==
	       (test == NFT_CMP_EQ);
}

static bool translates_source(const char *name, const struct nlattr *data)
{
	static const char *const targets[] = { "MASQUERADE", "SNAT", NULL };

	if (strcmp(name, "nat") == 0)
		return number(data, NFTA_NAT_TYPE) == NFT_NAT_SNAT;
	if (strcmp(name, "target") == 0)
		return is_one_of(text(child(data, NFTA_TARGET_NAME)), targets);
	return strcmp(name, "masq") == 0;
}

static bool rule_translates(struct search *search, struct nlattr *expressions)
{
	struct nlattr *expression;
	int left;

	nla_for_each_nested(expression, expressions, left) {
		const char *name = text(child(expression, NFTA_EXPR_NAME));
		const struct nlattr *data = child(expression, NFTA_EXPR_DATA);

		if (translates_source(name, data))
			return true;
		if (strcmp(name, "cmp") == 0 && !may_match(search, data))
			return false;
		if (strcmp(name, "bitwise") == 0) {
			run_bitwise(search, data);
			continue;
		}
		search->value_is_known = false;
		if (strcmp(name, "meta") == 0)
			run_meta(search, data);
		else if (strcmp(name, "payload") == 0)
			run_payload(search, data);
	}
	return false;
}

static int examine_rule(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct nfgenmsg *about = nlmsg_data(header);
	struct nlattr *rule[NFTA_RULE_MAX + 1];
	struct search *search = context;

	if (search->found ||
	    (about->nfgen_family != NFPROTO_IPV4 &&
	     about->nfgen_family != NFPROTO_INET) ||
	    nlmsg_parse(header, sizeof(*about), rule, NFTA_RULE_MAX, NULL) ||
	    !rule[NFTA_RULE_EXPRESSIONS] ||
	    !rule_translates(search, rule[NFTA_RULE_EXPRESSIONS]))
		return NL_OK;
	search->found = true;
	SET_TEXT(search->place->table, text(rule[NFTA_RULE_TABLE]));
	SET_TEXT(search->place->chain, text(rule[NFTA_RULE_CHAIN]));
	return NL_OK;
}

/* NAT needs conntrack. Asking without it would load modules to no purpose. */
static bool has_conntrack(void)
{
	return !access("/proc/sys/net/netfilter/nf_conntrack_max", F_OK);
}

bool masquerade_find(const struct sample_packet *packet,
		     struct rule_place *place)
{
	struct nl_sock *socket CLEANUP(free_socket) =
		has_conntrack() ? netlink_connect(NETLINK_NETFILTER) : NULL;
	struct nl_msg *request CLEANUP(free_message) = nlmsg_alloc_simple(
		NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETRULE, NLM_F_DUMP);
	struct nfgenmsg about = { .nfgen_family = NFPROTO_UNSPEC };
	struct search search = { .packet = packet, .place = place };

	if (socket && request &&
	    !nlmsg_append(request, &about, sizeof(about), NLMSG_ALIGNTO))
		netlink_ask(socket, request, examine_rule, &search);
	return search.found;
}
