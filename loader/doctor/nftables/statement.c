// SPDX-License-Identifier: GPL-2.0-only
/* Sorting expressions by their effects. */
#include "doctor/nftables/statement.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stddef.h>

#include <linux/ip.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/udp.h>

#include <netlink/attr.h>

#define QUOTA "enforces a quota"
#define RATE "limits a rate"
#define COUNT "counts traffic"
#define VOLUME "tests how much a connection has carried"
#define LENGTH "tests the length of packets"
#define PAYLOAD "matches payload"
#define CHANCE "picks packets by chance or by turn"

const char *statement_action(const char *name, const struct nlattr *data)
{
	static const struct {
		const char *action, *names[6];
	} kinds[] = {
		{ "redirect",
		  { "redir", "tproxy", "DNAT", "REDIRECT", "TPROXY" } },
		{ "mark", { "MARK", "CONNMARK" } },
		{ "log", { "log", "LOG", "NFLOG" } },
	};

	if (strcmp(name, "target") == 0)
		name = nft_text(data, NFTA_TARGET_NAME);
	if (strcmp(name, "nat") == 0 &&
	    nft_number(data, NFTA_NAT_TYPE) == NFT_NAT_DNAT)
		return "redirect";
	if ((strcmp(name, "meta") == 0 && nft_child(data, NFTA_META_SREG)) ||
	    (strcmp(name, "ct") == 0 && nft_child(data, NFTA_CT_SREG)))
		return "mark";
	if (strcmp(name, "payload") == 0 && nft_child(data, NFTA_PAYLOAD_SREG))
		return "rewrite";
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_one_of(name, kinds[i].names))
			return kinds[i].action;
	return NULL;
}

static const char *object_need(uint32_t type)
{
	switch (type) {
	case NFT_OBJECT_QUOTA:
		return QUOTA;
	case NFT_OBJECT_LIMIT:
		return RATE;
	case NFT_OBJECT_COUNTER:
		return COUNT;
	default:
		return NULL;
	}
}

/* It names an object, or a map of them. */
static const char *objref_need(const struct ruleset *ruleset,
			       const struct nft_table *table,
			       const struct nlattr *data)
{
	const char *map = nft_text(data, NFTA_OBJREF_SET_NAME);

	for_each_item(set, ruleset->sets)
		if (set->table == table && strcmp(set->name, map) == 0)
			return object_need(set->object_type);
	return object_need(nft_number(data, NFTA_OBJREF_IMM_TYPE));
}

static const char *payload_need(const struct nlattr *data, uint8_t protocol)
{
	const uint32_t offset = nft_number(data, NFTA_PAYLOAD_OFFSET);
	const uint32_t end = offset + nft_number(data, NFTA_PAYLOAD_LEN);
	const bool is_udp = protocol == IPPROTO_UDP;
	const size_t header =
		is_udp ? sizeof(struct udphdr) : sizeof(struct tcphdr);

	switch (nft_number(data, NFTA_PAYLOAD_BASE)) {
	case NFT_PAYLOAD_INNER_HEADER:
		return PAYLOAD;
	case NFT_PAYLOAD_NETWORK_HEADER:
		if (offset == offsetof(struct iphdr, tot_len))
			return LENGTH;
		return end > sizeof(struct iphdr) + header ? PAYLOAD : NULL;
	case NFT_PAYLOAD_TRANSPORT_HEADER:
		if (is_udp && offset == offsetof(struct udphdr, len))
			return LENGTH;
		return end > header ? PAYLOAD : NULL;
	default:
		return NULL;
	}
}

static const char *meta_need(uint32_t key)
{
	if (key == NFT_META_LEN)
		return LENGTH;
	return key == NFT_META_PRANDOM ? CHANCE : NULL;
}

static const char *ct_need(uint32_t key)
{
	return key == NFT_CT_BYTES || key == NFT_CT_PKTS || key == NFT_CT_AVGPKT
		       ? VOLUME
		       : NULL;
}

/* The names are of nftables' expressions, and of iptables' matches and targets. */
static const char *named_need(const char *name)
{
	static const struct {
		const char *need, *names[5];
	} kinds[] = {
		{ QUOTA, { "quota", "quota2" } },
		{ RATE, { "limit", "hashlimit", "rateest" } },
		{ COUNT, { "nfacct", "ACCOUNT", "RATEEST" } },
		{ VOLUME, { "connbytes" } },
		{ LENGTH, { "length" } },
		{ PAYLOAD, { "string", "u32", "bpf", "inner" } },
		{ CHANCE, { "numgen", "statistic" } },
		{ "hands packets to a program", { "queue", "NFQUEUE" } },
		{ "copies packets", { "dup", "TEE" } },
		{ "logs packets", { "log", "LOG", "NFLOG" } },
		{ "keeps a record of traffic",
		  { "dynset", "last", "recent", "IDLETIMER" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_one_of(name, kinds[i].names))
			return kinds[i].need;
	return NULL;
}

static const char *expression_need(const char *name, const struct nlattr *data,
				   uint8_t protocol)
{
	if (strcmp(name, "payload") == 0)
		return payload_need(data, protocol);
	if (strcmp(name, "meta") == 0)
		return meta_need(nft_number(data, NFTA_META_KEY));
	if (strcmp(name, "ct") == 0)
		return ct_need(nft_number(data, NFTA_CT_KEY));
	if (strcmp(name, "match") == 0)
		return named_need(nft_text(data, NFTA_MATCH_NAME));
	if (strcmp(name, "target") == 0)
		return named_need(nft_text(data, NFTA_TARGET_NAME));
	return named_need(name);
}

/*
 * iptables gives every rule a counter, and so do many people. A counter is a need
 * only where the rule ends with it, and so is there to count.
 */
const char *rule_needs_every_packet(const struct ruleset *ruleset,
				    const struct nft_rule *rule,
				    uint8_t protocol)
{
	const struct nlattr *expression;
	const char *name = "";
	bool acts = false;
	int left;

	nla_for_each_nested(expression, rule->expressions, left) {
		const struct nlattr *data =
			nft_child(expression, NFTA_EXPR_DATA);
		const char *need;

		name = nft_text(expression, NFTA_EXPR_NAME);
		need = strcmp(name, "objref") == 0
			       ? objref_need(ruleset, rule->chain->table, data)
			       : expression_need(name, data, protocol);
		if (need)
			return need;
		acts |= statement_action(name, data) != NULL;
	}
	return !acts && strcmp(name, "counter") == 0 ? COUNT : NULL;
}
