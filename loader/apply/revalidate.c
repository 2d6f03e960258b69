// SPDX-License-Identifier: GPL-2.0-only
#include "apply/revalidate.h"

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(__be32));
}

static bool is_a_wans(const struct present *present, __be32 addr)
{
	return present->wan_addrs.items &&
	       bsearch(&addr, present->wan_addrs.items,
		       present->wan_addrs.count, sizeof(addr),
		       compare_addresses);
}

/* A WAN with no address may be about to get the same one back. */
static bool may_be_a_wans(const struct present *present, __be32 addr)
{
	return present->has_bare_wan || is_a_wans(present, addr);
}

static bool is_in_pool(const struct present *present, __be32 addr)
{
	return ranges_contain(present->recipe.policy.lists.addresses,
			      present->recipe.features.lengths.addresses,
			      ntohl(addr));
}

static bool is_exempt(const struct present *present, __be32 inside,
		      __be32 remote)
{
	return policy_exempts(&present->recipe.policy,
			      &present->recipe.features.lengths, inside,
			      remote);
}

/* Whether the flow's first host would get this outside endpoint again. */
static bool source_stands(const struct present *present,
			  const struct xnat_flow *flow)
{
	const struct xnat_policy *policy = &present->recipe.policy;
	const struct xnat_lengths *lengths = &present->recipe.features.lengths;
	const struct xnat_key *key = &flow->key[XNAT_INSIDE];
	const struct xnat_tuple *back = &flow->key[XNAT_OUTSIDE].tuple;
	struct xnat_target ruled = {};

	if (rule_find_outbound(policy, lengths->rules, key, present->now,
			       &ruled)) {
		if (ruled.port != back->dport)
			return false;
		if (ruled.addr)
			return ruled.addr == back->daddr;
	} else if (has_ports(key->protocol) &&
		   (!(flow->flags & XNAT_HOLDS_PORT) ||
		    (lengths->ports &&
		     !ranges_contain(policy->lists.ports, lengths->ports,
				     ntohs(back->dport))))) {
		return false;
	}
	return lengths->addresses ? is_in_pool(present, back->daddr)
				  : may_be_a_wans(present, back->daddr);
}

/* Whether what comes from `side` would be let in to the same host again. */
static bool admission_stands(const struct present *present,
			     const struct xnat_flow *flow, enum xnat_side side)
{
	const struct xnat_key *key = &flow->key[side];
	const struct xnat_tuple *host = &flow->key[!side].tuple;
	const bool shared = may_be_a_wans(present, key->tuple.daddr) ||
			    is_in_pool(present, key->tuple.daddr);
	struct xnat_target target = {};

	if (flow->origin == XNAT_FILTERING)
		return shared &&
		       (flow->kind == XNAT_HAIRPIN || !present->filters_more);
	return rule_find_inbound(&present->recipe.policy,
				 present->recipe.features.lengths.rules, key,
				 shared, present->now, &target) &&
	       target.addr == host->saddr && target.port == host->sport;
}

static bool routing_stands(const struct present *present,
			   const struct xnat_flow *flow)
{
	const struct xnat_tuple *tuple = &flow->key[XNAT_INSIDE].tuple;
	const bool from_lan = flow->end[XNAT_INSIDE].role != XNAT_WAN;
	const bool to_lan = flow->end[XNAT_OUTSIDE].role != XNAT_WAN;

	if (from_lan == to_lan)
		return from_lan;
	return from_lan ? is_exempt(present, tuple->saddr, tuple->daddr)
			: is_exempt(present, tuple->daddr, tuple->saddr);
}

static bool translation_stands(const struct present *present,
			       const struct xnat_flow *flow)
{
	const struct xnat_tuple *tuple = &flow->key[XNAT_INSIDE].tuple;

	switch (flow->kind) {
	case XNAT_ROUTED:
		return routing_stands(present, flow);
	case XNAT_HAIRPIN:
		return admission_stands(present, flow, XNAT_INSIDE) &&
		       source_stands(present, flow);
	case XNAT_NAT:
		if (flow->flags & XNAT_INBOUND)
			return admission_stands(present, flow, XNAT_OUTSIDE);
		return !is_exempt(present, tuple->saddr, tuple->daddr) &&
		       source_stands(present, flow);
	default:
		return true;
	}
}

/* Conntrack has forgotten a carried flow, so it cannot simply be handed back. */
static bool must_return_to_kernel(const struct present *present,
				  const struct xnat_flow *flow)
{
	const struct xnat_tuple tuple = key_matched_tuple(
		&flow->key[XNAT_INSIDE], flow_inside_tuple(flow, XNAT_INSIDE));
	const struct xnat_match *keep = present->recipe.policy.lists.keep;

	if (!flow->end[XNAT_INSIDE].ifindex && !flow->end[XNAT_OUTSIDE].ifindex)
		return false;
	for (uint32_t i = 0; i < present->recipe.features.lengths.keep; i++)
		if (!keep[i].mark_mask &&
		    any_match(&keep[i], 1, &tuple,
			      flow->key[XNAT_INSIDE].protocol, 0))
			return true;
	return false;
}

static bool roles_stand(const struct instance *instance,
			const struct xnat_flow *flow)
{
	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_flow_end *end = &flow->end[side];
		const struct xnat_attachment *attachment =
			instance_attachment(instance, end->ifindex);

		if (attachment && attachment->role != end->role)
			return false;
	}
	return true;
}

static bool is_ruled_out(const struct xnat_flow *flow,
			 const struct xnat_addresses6 *addresses,
			 const void *context)
{
	const struct present *present = context;
	const struct settings *settings = &present->instance->settings;

	(void)addresses;
	if (settings->stateless || !roles_stand(present->instance, flow) ||
	    must_return_to_kernel(present, flow))
		return true;
	return settings->no_nat || flow->key[XNAT_INSIDE].ipv6
		       ? flow->kind != XNAT_ROUTED
		       : !translation_stands(present, flow);
}

static void list_wan_addresses(struct present *present)
{
	const struct instance *instance = present->instance;

	for_each_attachment(attachment, instance) {
		struct xnat_link link = {};
		__be32 *listed;

		if (attachment->role != XNAT_WAN)
			continue;
		map_read(&instance->maps, MAP_LINKS, attachment->ifindex,
			 &link);
		listed = link.addr ? VECTOR_ADD(present->wan_addrs) : NULL;
		if (listed)
			*listed = link.addr;
		else
			present->has_bare_wan = true;
	}
	VECTOR_SORT(present->wan_addrs, compare_addresses);
}

void present_open(struct present *present, const struct instance *instance,
		  enum xnat_filtering before)
{
	*present = (struct present){
		.instance = instance,
		.now = rule_ticks(instance->settings_time),
		.filters_more = instance->settings.filtering < before,
	};
	instance_recipe(instance, &present->recipe);
	list_wan_addresses(present);
}

void present_close(struct present *present)
{
	VECTOR_FREE(present->wan_addrs);
}

static bool is_a_rules(const struct present *present, __be32 addr)
{
	for (uint32_t i = 0; i < present->recipe.features.lengths.rules; i++)
		if (present->recipe.policy.rules[i].outside == addr)
			return true;
	return false;
}

/* Such a flow may leave by any WAN, so only the settings can make it one. */
static bool has_fixed_address(const struct present *present,
			      const struct xnat_flow *flow)
{
	const __be32 addr = flow->key[XNAT_OUTSIDE].tuple.daddr;

	return present->recipe.features.lengths.addresses ||
	       (is_a_rules(present, addr) &&
		(flow->flags & XNAT_FIXED_ADDR || !is_a_wans(present, addr)));
}

bool present_admits(const struct present *present, struct xnat_flow *flow,
		    bool wan_has_address)
{
	if (is_ruled_out(flow, NULL, present))
		return false;
	if (flow->kind != XNAT_NAT)
		return true;
	if (has_fixed_address(present, flow)) {
		flow->flags |= XNAT_FIXED_ADDR;
		return true;
	}
	flow->flags &= ~XNAT_FIXED_ADDR;
	return !wan_has_address ||
	       is_a_wans(present, flow->key[XNAT_OUTSIDE].tuple.daddr);
}

int retire_flows(struct instance *instance, const struct settings *before)
{
	struct present present CLEANUP(present_close);
	int result;

	present_open(&present, instance,
		     (before ?: &instance->settings)->filtering);
	result = instance_open_table(instance)
			 ?: table_flush(&instance->table, is_ruled_out,
					&present);
	return result < 0 ? result : 0;
}
