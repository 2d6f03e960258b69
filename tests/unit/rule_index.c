// SPDX-License-Identifier: GPL-2.0-only
/* The index of the rules finds what a search through all of them would. */
#include "datapath/rule_index.h"

#include "config/rules.h"
#include "unit.h"

#define MATCHES 50000
#define RULES 24
#define PACKETS 500
#define PORTS 12

static unsigned int seed;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)rand_r(&seed) % limit;
}

/* Few enough of each that rules overlap. */
static __be32 address(uint32_t network)
{
	return htonl(network << 24 | (1 + below(4)));
}

static struct rule random_rule(void)
{
	const uint32_t kind = below(8);
	const __be32 mask = below(2) ? htonl(~0U << below(3)) : 0;
	struct xnat_rule match = { .inside = address(10),
				   .remote = { address(9) & mask, mask },
				   .last = UINT16_MAX,
				   .protocol =
					   below(2) ? IPPROTO_TCP : IPPROTO_UDP,
				   .origin = XNAT_MAP_PROTOCOL };

	if (kind == 0) {
		match = (struct xnat_rule){ .outside = address(8),
					    .inside = match.inside,
					    .last = UINT16_MAX,
					    .origin = XNAT_MAP_ADDRESS };
	} else if (kind > 1) {
		match.origin = XNAT_FORWARD;
		match.outside = below(2) ? address(8) : 0;
		match.first = (uint16_t)(1 + below(PORTS));
		match.last = (uint16_t)(match.first + below(3));
		match.inside_first = (uint16_t)(1 + below(PORTS));
	}
	return (struct rule){ match, 0 };
}

static bool applies(const struct xnat_rule *rule, const struct xnat_key *key,
		    bool outbound)
{
	const struct xnat_tuple *tuple = &key->tuple;
	const __be32 remote = outbound ? tuple->daddr : tuple->saddr;
	const uint32_t offset =
		outbound ? (uint32_t)(ntohs(tuple->sport) - rule->inside_first)
			 : (uint32_t)(ntohs(tuple->dport) - rule->first);

	return (outbound ? rule->origin <= XNAT_FORWARD &&
				   rule->inside == tuple->saddr
			 : !rule->outside || rule->outside == tuple->daddr) &&
	       (!rule->protocol || rule->protocol == key->protocol) &&
	       offset <= (uint32_t)(rule->last - rule->first) &&
	       !prefix_mismatch(&rule->remote, remote);
}

static struct xnat_target search(const struct settings *settings,
				 const struct xnat_key *key, bool outbound)
{
	for (int origin = XNAT_MAP_ADDRESS; origin < XNAT_DEFAULT_HOST;
	     origin++) {
		for (uint32_t i = 0; i < settings->rule_count; i++) {
			const struct xnat_rule *rule =
				&settings->rules[i].match;
			const int shift = rule->inside_first - rule->first;

			if (rule->origin == origin &&
			    applies(rule, key, outbound))
				return (struct xnat_target){
					outbound ? rule->outside : rule->inside,
					htons((uint16_t)(outbound
								 ? ntohs(key->tuple
										 .sport) -
									   shift
								 : ntohs(key->tuple
										 .dport) +
									   shift)),
					rule->origin, 0
				};
		}
	}
	return (struct xnat_target){};
}

/* Returns whether a rule applied. */
static bool compare(const struct settings *settings,
		    const struct rule_index *index, bool outbound)
{
	const struct xnat_key key = {
		.tuple = { address(outbound ? 10 : 9),
			   address(outbound ? 9 : 8),
			   htons((uint16_t)below(PORTS + 4)),
			   htons((uint16_t)below(PORTS + 4)) },
		.protocol = below(2) ? IPPROTO_TCP : IPPROTO_UDP,
	};
	const struct xnat_target wanted = search(settings, &key, outbound);
	struct xnat_target found = {};

	if (outbound)
		rule_find_outbound(index->items, &key, 0, &found);
	else
		rule_find_inbound(index->items, &key, true, 0, &found);
	assert_memory_equal(&found, &wanted, sizeof(found));
	return found.origin != XNAT_OUTBOUND;
}

TEST(index_agrees_with_a_search_of_every_rule)
{
	static struct settings settings;
	uint32_t applied = 0;

	for (seed = 1; applied < MATCHES;) {
		struct rule_index index CLEANUP(rule_index_free);
		struct problem problem;

		settings_init(&settings);
		for (int i = 0; i < RULES; i++) {
			const struct rule rule = random_rule();

			rule_add(&settings, &rule, &problem);
		}
		assert_int_equal(rule_index_build(&index, &settings, 0), 0);
		for (int i = 0; i < PACKETS; i++)
			applied += compare(&settings, &index, i % 2);
	}
}

TEST(rules_that_would_make_too_large_an_index_are_refused)
{
	static struct settings settings;
	struct rule_index index;

	settings_init(&settings);
	for (uint32_t i = 0; i < 2000; i++)
		settings.rules[settings.rule_count++].match =
			(struct xnat_rule){
				.inside = htonl(0x0a000001),
				.remote = { htonl(0x09000000 + 2 * i),
					    UINT32_MAX },
				.first = (uint16_t)(1 + i),
				.last = (uint16_t)(2000 + i),
				.protocol = IPPROTO_UDP,
				.origin = XNAT_FORWARD,
			};
	capture_start();
	assert_int_equal(rule_index_build(&index, &settings, 0), -E2BIG);
	assert_contains(capture_end(), "too many rules with from=");
}
