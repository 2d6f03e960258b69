// SPDX-License-Identifier: GPL-2.0-only
/* Turning the settings into the programs' load-time constants. */
#include "datapath/prog_config.h"

#define HIGH_PORTS (65536 - 1024)
/* With fewer ports, reserving some from a host would cost more than it saved. */
#define MIN_PORTS_TO_RESERVE 4096

uint32_t rule_ticks(uint32_t seconds)
{
	return (uint32_t)(seconds * UINT64_C(1000000000) >> XNAT_TICK_SHIFT);
}

static void add_rule(struct prog_config *prog, const struct rule *rule,
		     uint32_t since)
{
	struct xnat_rule *added =
		&prog->policy.rules[prog->features.lengths.rules++];

	*added = rule->match;
	/* `since` was rounded down. */
	added->expires = rule->lifetime ? rule_ticks(since + 1 + rule->lifetime)
					: XNAT_NEVER;
	prog->features.timed_rules |= rule->lifetime != 0;
}

static void add_rules(struct prog_config *prog, const struct settings *settings,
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
				add_rule(prog, &settings->rules[i], since);
	if (settings->default_host)
		add_rule(prog, &default_host, since);
}

/* Readies ranges for a binary search, and returns how many values they hold. */
static uint32_t finish_ranges(struct xnat_range *ranges, uint32_t length,
			      uint32_t room)
{
	const struct xnat_range *last = &ranges[length ? length - 1 : 0];

	for (uint32_t i = length; i < room; i++)
		ranges[i].before = INT32_MAX;
	return length ? last->before + last->last - last->first + 1 : 0;
}

static void set_host_limits(struct xnat_features *features, uint32_t given,
			    uint32_t max_flows)
{
	const uint32_t ports = features->port_count ?: HIGH_PORTS;

	features->host_flows = given ?: max_flows - max_flows / 4;
	features->host_ports = given || ports < MIN_PORTS_TO_RESERVE
				       ? UINT32_MAX
				       : ports - ports / 32;
}

void prog_config_make(struct prog_config *prog, const struct settings *settings,
		      uint32_t max_flows, uint32_t since)
{
	struct xnat_features *features = &prog->features;
	struct xnat_lists *lists = &prog->policy.lists;

	memset(prog, 0, sizeof(*prog));
	*lists = settings->lists;
	features->lengths = settings->lengths;
	features->nat = !settings->no_nat;
	features->stateless = settings->stateless;
	features->filtering = (enum xnat_filtering)settings->filtering;
	features->deny_in = settings->deny_in;
	features->mss_clamp = !settings->no_mss_clamp && !settings->stateless;
	features->mark = settings->mark;
	features->address_count =
		finish_ranges(lists->addresses, settings->lengths.addresses,
			      XNAT_MAX_ADDRESS_RANGES);
	features->port_count = finish_ranges(
		lists->ports, settings->lengths.ports, XNAT_MAX_PORT_RANGES);
	set_host_limits(features, settings->max_flows_per_host, max_flows);
	add_rules(prog, settings, since);
}

void prog_config_trim_for_xdp(struct prog_config *prog)
{
	const struct xnat_features features = prog->features;

	if (features.deny_in)
		return;
	memset(prog, 0, sizeof(*prog));
	prog->features.nat = features.nat;
	prog->features.stateless = features.stateless;
	prog->features.filtering = features.filtering;
	prog->features.timed_rules = features.timed_rules;
}
