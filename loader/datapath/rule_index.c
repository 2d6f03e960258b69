// SPDX-License-Identifier: GPL-2.0-only
/* Cutting overlapping rules into spans that each have one winner. */
#include "datapath/rule_index.h"

#include "datapath/clock.h"
#include "util/report.h"

/* 8 MiB. */
#define MAX_ENTRIES 262144

/* What one rule covers: ports of an address, or else remote addresses. */
struct extent {
	uint64_t first;
	uint64_t last;
	uint32_t rule; /* its entry */
};

typedef VECTOR(struct extent) extents;
typedef VECTOR(struct xnat_span) spans;
/* Completes a span, from the extents that cover it. */
typedef int span_filler(struct rule_index *index, struct xnat_span *span,
			const struct extent *covering, size_t count);

static int compare_extents(const void *a, const void *b)
{
	const struct extent *left = a, *right = b;

	return (left->first > right->first) - (left->first < right->first);
}

static int append_spans(struct rule_index *index, const spans *found,
			struct xnat_slice *slice)
{
	*slice = (struct xnat_slice){ (uint32_t)index->count,
				      (uint32_t)found->count };
	if (index->count + found->count > MAX_ENTRIES)
		return -E2BIG;
	for_each_item(span, *found)
		if (!VECTOR_PUSH(*index,
				 (union xnat_rule_entry){ .span = *span }))
			return -ENOMEM;
	return 0;
}

/* Drops the extents that end at `last`, and returns how many remain. */
static size_t drop_ended(struct extent *covering, size_t count, uint64_t last)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (covering[i].last != last)
			covering[kept++] = covering[i];
	return kept;
}

/* Adds a span wherever the set of extents changes. Those in play move to the front. */
static int add_spans(struct rule_index *index, extents *all, span_filler *fill,
		     struct xnat_slice *slice)
{
	struct extent *items = all->items;
	struct xnat_span span = {};
	size_t next = 0, count = 0;
	spans found = {};
	int error = 0;

	VECTOR_SORT(*all, compare_extents);
	while (!error && (next < all->count || count)) {
		if (!count)
			span.first = items[next].first;
		while (next < all->count && items[next].first == span.first)
			items[count++] = items[next++];
		span.last =
			next < all->count ? items[next].first - 1 : UINT64_MAX;
		for (size_t i = 0; i < count; i++)
			span.last = MIN(span.last, items[i].last);
		error = fill(index, &span, items, count);
		if (!error && !VECTOR_PUSH(found, span))
			error = -ENOMEM;
		count = drop_ended(items, count, span.last);
		span.first = span.last + 1;
	}
	error = error ?: append_spans(index, &found, slice);
	VECTOR_FREE(found);
	VECTOR_FREE(*all);
	return error;
}

/* By kind, and then in the order given. */
static uint32_t better(const struct rule_index *index, uint32_t best,
		       uint32_t other)
{
	const int order = index->items[other].rule.origin -
			  index->items[best ?: other].rule.origin;

	return !best || order < 0 || (!order && other < best) ? other : best;
}

static int choose_rule(struct rule_index *index, struct xnat_span *span,
		       const struct extent *covering, size_t count)
{
	span->rule = span->fallback = 0;
	for (size_t i = 0; i < count; i++) {
		span->rule = better(index, span->rule, covering[i].rule);
		if (!index->items[covering[i].rule].deadline)
			span->fallback =
				better(index, span->fallback, covering[i].rule);
	}
	return 0;
}

static int add_remotes(struct rule_index *index, struct xnat_span *span,
		       const struct extent *covering, size_t count)
{
	extents remotes = { calloc(count, sizeof(*covering)), count };

	if (!remotes.items)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const struct xnat_prefix *remote =
			&index->items[covering[i].rule].rule.remote;

		remotes.items[i] =
			(struct extent){ ntohl(remote->addr & remote->mask),
					 ntohl(remote->addr | ~remote->mask),
					 covering[i].rule };
	}
	return add_spans(index, &remotes, choose_rule, &span->remotes);
}

/* Only address mappings and forwards apply to outbound flows. */
static int add_direction(struct rule_index *index, struct xnat_slice rules,
			 bool outbound, struct xnat_slice *slice)
{
	extents all = { calloc(rules.count, sizeof(*all.items)), 0 };

	if (!all.items)
		return -ENOMEM;
	for (uint32_t at = rules.start; at < rules.start + rules.count; at++) {
		const struct xnat_rule *rule = &index->items[at].rule;
		const __be32 addr = outbound ? rule->inside : rule->outside;
		const uint16_t first =
			outbound ? rule->inside_first : rule->first;
		const uint16_t last =
			(uint16_t)(first + rule->last - rule->first);

		if (!outbound || rule->origin <= XNAT_FORWARD)
			all.items[all.count++] = (struct extent){
				rule_point(addr, rule->protocol, first),
				rule_point(addr, rule->protocol ?: UINT8_MAX,
					   last),
				at
			};
	}
	return add_spans(index, &all, add_remotes, slice);
}

static void reserve_ports(struct rule_index *index,
			  const struct xnat_rule *rule)
{
	for (uint32_t port = rule->first; port <= rule->last; port++)
		index->items[forwarded_entry(rule->protocol, (uint16_t)port)]
			.forwarded[port % XNAT_PORTS_PER_ENTRY / 8] |=
			1U << port % 8;
}

static bool add_rule(struct rule_index *index, struct xnat_rule_header *header,
		     const struct rule *rule, uint32_t since)
{
	union xnat_rule_entry entry = { .rule = rule->match };

	entry.deadline = rule->lifetime ? since + rule->lifetime : 0;
	/* `since` was rounded down. */
	entry.rule.expires =
		rule->lifetime ? rule_ticks(entry.deadline + 1) : XNAT_NEVER;
	if (entry.rule.origin == XNAT_FORWARD && !entry.rule.outside)
		reserve_ports(index, &entry.rule);
	header->rules.count++;
	header->timed |= rule->lifetime != 0;
	header->has_addresses |= entry.rule.outside != 0;
	return VECTOR_PUSH(*index, entry);
}

static bool add_rules(struct rule_index *index, struct xnat_rule_header *header,
		      const struct settings *settings, uint32_t since)
{
	const struct rule default_host = {
		.match = { .inside = settings->default_host,
			   .last = UINT16_MAX,
			   .origin = XNAT_DEFAULT_HOST },
	};

	while (index->count < XNAT_FIRST_RULE)
		if (!VECTOR_ADD(*index))
			return false;
	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (!add_rule(index, header, &settings->rules[i], since))
			return false;
	return !settings->default_host ||
	       add_rule(index, header, &default_host, since);
}

int rule_index_build(struct rule_index *index, const struct settings *settings,
		     uint32_t since)
{
	struct xnat_rule_header header = { .rules.start = XNAT_FIRST_RULE };
	int error;

	*index = (struct rule_index){};
	if (!settings->rule_count && !settings->default_host)
		return 0;
	error = add_rules(index, &header, settings, since) ? 0 : -ENOMEM;
	error = error
			?: add_direction(index, header.rules, false,
					 &header.inbound);
	error = error
			?: add_direction(index, header.rules, true,
					 &header.outbound);
	if (!error) {
		index->items[0].header = header;
		return 0;
	}
	rule_index_free(index);
	if (error == -E2BIG)
		return fail(
			error,
			"too many rules with from= overlap the ports of other rules; use fewer or wider prefixes");
	return fail_with(error, "cannot index the rules");
}

void rule_index_free(struct rule_index *index)
{
	VECTOR_FREE(*index);
}
