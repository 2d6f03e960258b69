// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a statement's ports. A rule's result can change only at a number that it
 * names, so one sample stands for all the ports up to the next such number.
 */
#include "doctor/nftables/services.h"

#include <netinet/in.h>

#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/x_tables.h>
#include <linux/netfilter/xt_CT.h>

#include <netlink/attr.h>

#include "doctor/nftables/eval.h"

struct search {
	struct services *services;
	struct ruleset *ruleset;
	const struct nft_rule *rule;
	const struct nlattr *statement;
	VECTOR(uint32_t) bounds; /* each starts a range of ports */
};

/* iptables' `-j CT --helper`. Every revision has the name in the same place. */
static bool is_xt_helper(const struct nlattr *data)
{
	struct xt_ct_target_info info = {};

	nla_memcpy(&info, nft_child(data, NFTA_TARGET_INFO), sizeof(info));
	return strcmp(nft_text(data, NFTA_TARGET_NAME), "CT") == 0 &&
	       *info.helper;
}

static bool is_helper_object(struct ruleset *ruleset,
			     const struct nft_rule *rule,
			     const struct nlattr *data)
{
	const struct nft_set *map =
		ruleset_set(ruleset, rule->chain->table,
			    nft_text(data, NFTA_OBJREF_SET_NAME));

	return (map ? map->object_type
		    : nft_number(data, NFTA_OBJREF_IMM_TYPE)) ==
	       NFT_OBJECT_CT_HELPER;
}

static bool is_statement(struct ruleset *ruleset, const struct nft_rule *rule,
			 const struct nlattr *expression,
			 enum statement statement)
{
	const char *name = nft_text(expression, NFTA_EXPR_NAME);
	const struct nlattr *data = nft_child(expression, NFTA_EXPR_DATA);

	if (strcmp(name, "target") == 0)
		return statement == STATEMENT_HELPER
			       ? is_xt_helper(data)
			       : !strcmp(nft_text(data, NFTA_TARGET_NAME),
					 "DNAT");
	if (statement == STATEMENT_HELPER)
		return strcmp(name, "objref") == 0 &&
		       is_helper_object(ruleset, rule, data);
	return strcmp(name, "nat") == 0 &&
	       nft_number(data, NFTA_NAT_TYPE) == NFT_NAT_DNAT;
}

static const struct nlattr *find_statement(struct ruleset *ruleset,
					   const struct nft_rule *rule,
					   enum statement statement)
{
	const struct nlattr *expression;
	int left;

	nla_for_each_nested(expression, rule->expressions, left)
		if (is_statement(ruleset, rule, expression, statement))
			return expression;
	return NULL;
}

bool ruleset_has(struct ruleset *ruleset, enum statement statement)
{
	for_each_item(rule, ruleset->rules)
		if (find_statement(ruleset, rule, statement))
			return true;
	return false;
}

static void add_bound(struct search *search, uint32_t port)
{
	search->services->out_of_memory |= !VECTOR_PUSH(search->bounds, port);
}

/* A number of this size that is no port only costs two samples. */
static void add_constant(struct search *search, const struct nlattr *data,
			 int type)
{
	const struct nlattr *value =
		nft_child(nft_child(data, type), NFTA_DATA_VALUE);

	if (!value || nla_len(value) != sizeof(__be16))
		return;
	add_bound(search, MAX(ntohs(nla_get_u16(value)), 1));
	add_bound(search, ntohs(nla_get_u16(value)) + 1U);
}

static void add_set(struct search *search, const char *name)
{
	const struct nft_set *set =
		ruleset_set(search->ruleset, search->rule->chain->table, name);

	if (set)
		for_each_item(element, set->elements)
			add_constant(search, *element, NFTA_SET_ELEM_KEY);
}

static void add_expression(struct search *search,
			   const struct nlattr *expression)
{
	const char *name = nft_text(expression, NFTA_EXPR_NAME);
	const struct nlattr *data = nft_child(expression, NFTA_EXPR_DATA);

	if (strcmp(name, "cmp") == 0) {
		add_constant(search, data, NFTA_CMP_DATA);
	} else if (strcmp(name, "range") == 0) {
		add_constant(search, data, NFTA_RANGE_FROM_DATA);
		add_constant(search, data, NFTA_RANGE_TO_DATA);
	} else if (strcmp(name, "lookup") == 0) {
		add_set(search, nft_text(data, NFTA_LOOKUP_SET));
	} else if (strcmp(name, "objref") == 0) {
		add_set(search, nft_text(data, NFTA_OBJREF_SET_NAME));
	}
}

static int compare_bounds(const void *a, const void *b)
{
	const uint32_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

static void list_bounds(struct search *search)
{
	const struct nlattr *expression;
	int left;

	add_bound(search, 1);
	add_bound(search, UINT16_MAX + 1);
	nla_for_each_nested(expression, search->rule->expressions, left)
		add_expression(search, expression);
	VECTOR_SORT(search->bounds, compare_bounds);
}

static void try_ports(const struct search *search, struct sample sample,
		      uint8_t protocol)
{
	struct service service = { .protocol = protocol, .rule = search->rule };

	sample.protocol = protocol;
	for_each_item(bound, search->bounds) {
		bool applies;

		sample.port = (uint16_t)*bound;
		applies = *bound <= UINT16_MAX &&
			  nft_eval_reaches(search->ruleset, &sample,
					   search->statement);
		if (applies && !service.first)
			service.first = sample.port;
		if (applies || !service.first)
			continue;
		service.last = (uint16_t)(*bound - 1);
		services_add(search->services, service);
		service.first = 0;
	}
}

void services_find(struct services *services, struct ruleset *ruleset,
		   enum statement statement, struct sample sample)
{
	for_each_item(rule, ruleset->rules) {
		struct search search = {
			.services = services,
			.ruleset = ruleset,
			.rule = rule,
			.statement = find_statement(ruleset, rule, statement),
		};

		if (!search.statement)
			continue;
		list_bounds(&search);
		try_ports(&search, sample, IPPROTO_TCP);
		try_ports(&search, sample, IPPROTO_UDP);
		VECTOR_FREE(search.bounds);
	}
}

void services_add(struct services *services, struct service service)
{
	for_each_item(known, services->list)
		if (known->protocol == service.protocol &&
		    known->first <= service.first &&
		    known->last >= service.last)
			return;
	services->out_of_memory |= !VECTOR_PUSH(services->list, service);
}

void services_free(struct services *services)
{
	VECTOR_FREE(services->list);
}

bool service_has_any_port(const struct service *service)
{
	return service->first == 1 && service->last == UINT16_MAX;
}

bool service_is_matched(const struct service *service, __be32 host,
			const struct xnat_match *matches, uint32_t count)
{
	struct xnat_tuple tuple = { .saddr = host, .daddr = host };

	for (uint32_t port = service->first; port <= service->last; port++) {
		tuple.sport = tuple.dport = htons((uint16_t)port);
		if (!any_match(matches, count, &tuple, service->protocol, 0))
			return false;
	}
	return true;
}

struct sample sample_with_helper(struct sample sample,
				 const struct service *service)
{
	sample.protocol = service->protocol;
	sample.port = service->first;
	sample.has_helper = true;
	return sample;
}
