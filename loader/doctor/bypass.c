// SPDX-License-Identifier: GPL-2.0-only
/* Running packets of offloaded flows through the rules, to see which they would meet. */
#include "doctor/bypass.h"

#include <netinet/in.h>

#include "config/lists.h"
#include "doctor/nftables/eval.h"
#include "doctor/nftables/scope.h"
#include "doctor/nftables/statement.h"
#include "util/report.h"

static const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_UDP };

/* What is known of one rule. */
struct reach {
	const char *need; /* NULL, unless an offloaded flow would meet it */
	struct matches lans; /* whose flows would */
};

struct search {
	const struct instance *instance;
	const struct network *net;
	struct ruleset *ruleset;
	uint32_t clear_marks; /* bits that no offloaded flow has */
	struct reach *reaches; /* one for each rule */
	struct xnat_match lan; /* being tried */
	uint8_t protocol;
};

static bool covers(const struct xnat_match *outer,
		   const struct xnat_match *inner)
{
	return !outer->mark_mask &&
	       !prefix_mismatch(&outer->host, inner->host.addr) &&
	       !(outer->host.mask & ~inner->host.mask) &&
	       outer->first <= inner->first && outer->last >= inner->last &&
	       !protocol_mismatch(outer->protocol, inner->protocol);
}

static bool any_covers(const struct xnat_match *list, size_t count,
		       const struct xnat_match *match)
{
	for (size_t i = 0; i < count; i++)
		if (covers(&list[i], match))
			return true;
	return false;
}

static bool is_kept(const struct search *search, const struct xnat_match *match)
{
	const struct settings *settings = &search->instance->settings;

	return any_covers(settings->lists.keep, settings->lengths.keep, match);
}

static bool are_kept(const struct search *search, const struct matches *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (!is_kept(search, &list->items[i]))
			return false;
	return list->count;
}

/* A list that overflows becomes one match of everything. */
static void add_match(struct matches *list, const struct xnat_match *match)
{
	if (any_covers(list->items, list->count, match))
		return;
	if (list->count < MAX_SCOPE_MATCHES)
		list->items[list->count++] = *match;
	else
		*list = (struct matches){ { match_of_hosts(prefix_of(0, 0)) },
					  1 };
}

static void note_rule(const struct nft_rule *rule, void *ctx)
{
	const struct search *search = ctx;
	struct reach *reach =
		&search->reaches[rule - search->ruleset->rules.items];
	const char *need = rule_needs_every_packet(search->ruleset, rule,
						   search->protocol);

	if (!need)
		return;
	reach->need = need;
	add_match(&reach->lans, &search->lan);
}

static struct xnat_prefix hosts_of(const struct search *search,
				   const struct xnat_attachment *iface)
{
	const struct address *subnet =
		network_subnet(search->net, iface->ifindex);

	/* One end of a point-to-point link says nothing of the other. */
	return iface->role == XNAT_LAN && subnet && subnet->prefix_length < 32
		       ? prefix_of(subnet->addr, subnet->prefix_length)
		       : prefix_of(0, 0);
}

static void try_direction(struct search *search,
			  const struct xnat_attachment *from,
			  const struct xnat_attachment *to)
{
	struct sample sample = {
		.in = network_device(search->net, from->ifindex),
		.out = network_device(search->net, to->ifindex),
		.source = hosts_of(search, from),
		.destination = hosts_of(search, to),
		.mark_mask = search->clear_marks,
		.is_answer = from->role == XNAT_WAN,
		.is_data = true,
	};

	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		search->protocol = sample.protocol = protocols[i];
		nft_eval_matches(search->ruleset, &sample, note_rule, search);
	}
}

static bool may_offload(const struct search *search,
			const struct xnat_attachment *iface)
{
	const struct xnat_match hosts = match_of_hosts(hosts_of(search, iface));

	return iface->role && network_device(search->net, iface->ifindex) &&
	       !is_kept(search, &hosts);
}

/* A pattern may match thousands of LANs, so those are not tried against each other. */
static void try_lan(struct search *search, const struct xnat_attachment *lan)
{
	const struct iflist *iflist = &search->instance->iflist;

	search->lan = match_of_hosts(hosts_of(search, lan));
	for_each_item(other, *iflist) {
		if (other == lan ||
		    (other->role == XNAT_LAN &&
		     iflist_is_discovered(iflist, other)) ||
		    !may_offload(search, other))
			continue;
		try_direction(search, lan, other);
		if (other->role == XNAT_WAN)
			try_direction(search, other, lan);
	}
}

static bool any_rule_has_needs(const struct ruleset *ruleset)
{
	for_each_item(rule, ruleset->rules)
		for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
			if (rule_needs_every_packet(ruleset, rule,
						    protocols[i]))
				return true;
	return false;
}

/* The narrowest matches that give the rule all its packets; none, if it has them. */
static struct matches matches_to_keep(const struct search *search,
				      const struct nft_rule *rule,
				      const struct reach *reach)
{
	const struct scope scope = rule_scope(search->ruleset, rule);
	const struct xnat_match protocol = { .protocol = scope.protocol,
					     .last = UINT16_MAX };

	if (are_kept(search, &scope.hosts) || are_kept(search, &scope.ports) ||
	    is_kept(search, &protocol))
		return (struct matches){};
	if (scope.hosts.count)
		return scope.hosts;
	if (scope.ports.count)
		return scope.ports;
	return scope.protocol ? (struct matches){ { protocol }, 1 }
			      : reach->lans;
}

static void visit_rule(const struct search *search, const struct nft_rule *rule,
		       bypass_visitor *visit, void *ctx)
{
	const struct reach *reach =
		&search->reaches[rule - search->ruleset->rules.items];
	struct matches keep;
	struct word value = {};

	if (!reach->need)
		return;
	keep = matches_to_keep(search, rule, reach);
	for (uint32_t i = 0; i < keep.count; i++)
		word_add(&value, "%s%s", i ? "," : "",
			 match_word(keep.items, i).text);
	if (keep.count)
		visit(&(struct bypassed_rule){ rule, reach->need, value.text },
		      ctx);
}

int bypass_find(const struct instance *instance, const struct network *net,
		struct ruleset *ruleset, bypass_visitor *visit, void *ctx)
{
	struct search search = { .instance = instance,
				 .net = net,
				 .ruleset = ruleset };
	struct prog_config prog;

	if (instance->settings.stateless || !any_rule_has_needs(ruleset))
		return 0;
	search.reaches = calloc(ruleset->rules.count, sizeof(*search.reaches));
	if (!search.reaches)
		return fail_with(-ENOMEM, "cannot try the firewall");
	instance_prog_config(instance, &prog);
	search.clear_marks =
		prog.features.kernel_marks & ~instance->settings.mark;
	for_each_attachment(iface, instance)
		if (iface->role == XNAT_LAN && may_offload(&search, iface))
			try_lan(&search, iface);
	for_each_item(rule, ruleset->rules)
		visit_rule(&search, rule, visit, ctx);
	free(search.reaches);
	return 0;
}
