// SPDX-License-Identifier: GPL-2.0-only
#include "datapath/prog_config.h"

#define HIGH_PORTS (65536 - 1024)
/* With fewer, to hold some back from a host would cost more than it saved. */
#define FEWEST_PORTS_TO_SPARE 4096

uint32_t rule_ticks(uint32_t seconds)
{
	return (uint32_t)(seconds * UINT64_C(1000000000) >> XNAT_TICK_SHIFT);
}

static void add_rule(struct recipe *recipe, const struct rule *rule,
		     uint32_t since)
{
	struct xnat_rule *added =
		&recipe->policy.rules[recipe->features.lengths.rules++];

	*added = rule->match;
	/* `since` was rounded down. */
	added->expires = rule->lifetime ? rule_ticks(since + 1 + rule->lifetime)
					: XNAT_NEVER;
	recipe->features.timed_rules |= rule->lifetime != 0;
}

static void add_rules(struct recipe *recipe, const struct settings *settings,
		      uint32_t since)
{
	const struct rule default_host = {
		.match = { .inside = settings->default_host,
			   .last = UINT16_MAX,
			   .origin = XNAT_DEFAULT_HOST },
	};

	for (int origin = XNAT_MAP_ADDRESS; origin < XNAT_DEFAULT_HOST;
	     origin++)
		for (uint32_t i = 0; i < settings->rule_count; i++)
			if (settings->rules[i].match.origin == origin)
				add_rule(recipe, &settings->rules[i], since);
	if (settings->default_host)
		add_rule(recipe, &default_host, since);
}

/* Readies spans for a binary search, and returns how many values they hold. */
static uint32_t close_spans(struct xnat_range *spans, uint32_t length,
			    uint32_t room)
{
	const struct xnat_range *last = &spans[length ? length - 1 : 0];

	for (uint32_t i = length; i < room; i++)
		spans[i].before = INT32_MAX;
	return length ? last->before + last->last - last->first + 1 : 0;
}

static void set_host_limits(struct xnat_features *features, uint32_t given,
			    uint32_t max_flows)
{
	const uint32_t ports = features->port_count ?: HIGH_PORTS;

	features->host_flows = given ?: max_flows - max_flows / 4;
	features->host_ports = given || ports < FEWEST_PORTS_TO_SPARE
				       ? UINT32_MAX
				       : ports - ports / 32;
}

void recipe_make(struct recipe *recipe, const struct settings *settings,
		 uint32_t max_flows, uint32_t since)
{
	struct xnat_features *features = &recipe->features;
	struct xnat_lists *lists = &recipe->policy.lists;

	memset(recipe, 0, sizeof(*recipe));
	*lists = settings->lists;
	features->lengths = settings->lengths;
	features->nat = !settings->no_nat;
	features->stateless = settings->stateless;
	features->filtering = (enum xnat_filtering)settings->filtering;
	features->deny_in = settings->deny_in;
	features->mss_clamp = !settings->no_mss_clamp && !settings->stateless;
	features->mark = settings->mark;
	features->address_count =
		close_spans(lists->addresses, settings->lengths.addresses,
			    XNAT_MAX_ADDRESS_RANGES);
	features->port_count = close_spans(
		lists->ports, settings->lengths.ports, XNAT_MAX_PORT_RANGES);
	set_host_limits(features, settings->max_flows_per_host, max_flows);
	add_rules(recipe, settings, since);
}

void recipe_trim_for_xdp(struct recipe *recipe)
{
	const struct xnat_features features = recipe->features;

	if (features.deny_in)
		return;
	memset(recipe, 0, sizeof(*recipe));
	recipe->features.nat = features.nat;
	recipe->features.stateless = features.stateless;
	recipe->features.filtering = features.filtering;
	recipe->features.timed_rules = features.timed_rules;
}
