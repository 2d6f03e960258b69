// SPDX-License-Identifier: GPL-2.0-only
/* Parsing, printing and comparing forwards and mappings. */
#include "config/rules.h"

#include <netinet/in.h>
#include <strings.h>

/* A rule's text, cut into OUTSIDE=INSIDE,OPTIONS. */
struct parts {
	struct word word;
	char *outside, *inside, *options;
};

/* Blanks may stand around the punctuation, and nowhere else. */
static bool split_rule(const char *text, struct parts *parts,
		       struct problem *problem)
{
	static const char blanks[] = " \t", marks[] = ":=,- \t";
	char *to = parts->word.text;

	if (!fits_word(text, problem))
		return false;
	for (const char *c = text; *c; c++)
		if (!strchr(blanks, *c) ||
		    (to > parts->word.text && !strchr(marks, to[-1]) &&
		     !strchr(marks, c[1])))
			*to++ = *c;
	*to = '\0';
	parts->outside = parts->word.text;
	parts->options = split_at(parts->outside, ',');
	parts->inside = split_at(parts->outside, '=');
	return true;
}

static bool read_option(char *name, struct rule *rule, struct problem *problem)
{
	const bool is_forward = rule->match.origin == XNAT_FORWARD;
	const char *value = split_at(name, '=');

	if (value && !strcasecmp(name, "from"))
		return rule->match.remote.mask
			       ? refuse(problem, "from= may be given only once")
			       : read_prefix(value, &rule->match.remote,
					     problem);
	if (value && !strcasecmp(name, "for") && is_forward)
		return rule->lifetime
			       ? refuse(problem, "for= may be given only once")
			       : read_time(value, &rule->lifetime, problem);
	return refuse(
		problem,
		"'%s' after the comma is not from=PREFIX%s; give each rule by itself",
		name, is_forward ? " or for=TIME" : "");
}

static bool read_options(char *options, struct rule *rule,
			 struct problem *problem)
{
	while (options)
		if (!read_option(strsep(&options, ","), rule, problem))
			return false;
	return true;
}

/* PROTOCOL:[ADDRESS:]PORTS */
static bool read_outside(char *text, struct xnat_rule *match,
			 struct problem *problem)
{
	char *address = split_at(text, ':');
	const char *ports = address ? split_at(address, ':') : NULL;
	struct port_range range;

	if (!address || !read_protocol(text, &match->protocol, problem) ||
	    (match->protocol != IPPROTO_TCP && match->protocol != IPPROTO_UDP))
		return refuse(
			problem,
			"'%s' is not tcp: or udp: and a port, as in tcp:8080=192.168.1.10:80",
			text);
	if ((ports && !read_host(address, &match->outside, problem)) ||
	    !read_ports(ports ?: address, &range, problem))
		return false;
	match->first = match->inside_first = range.first;
	match->last = range.last;
	return true;
}

/* HOST[:PORTS] */
static bool read_inside(char *text, struct xnat_rule *match,
			struct problem *problem)
{
	const int more = match->last - match->first;
	const char *ports = split_at(text, ':');
	struct port_range range = { match->first, match->last };

	if (!read_host(text, &match->inside, problem) ||
	    (ports && !read_ports(ports, &range, problem)))
		return false;
	if (ports && strchr(ports, '-') && range.last - range.first != more)
		return refuse(
			problem,
			"the range %s must have %d ports, like the outside range",
			ports, more + 1);
	if (range.first + more > UINT16_MAX)
		return refuse(problem, "%d ports from %u run past 65535",
			      more + 1, range.first);
	match->inside_first = range.first;
	return true;
}

/* The host may be left out. */
static bool read_partial_forward(const char *text, struct rule *rule,
				 struct problem *problem)
{
	struct parts parts;

	*rule = (struct rule){ .match.origin = XNAT_FORWARD };
	return split_rule(text, &parts, problem) &&
	       read_outside(parts.outside, &rule->match, problem) &&
	       (!parts.inside ||
		read_inside(parts.inside, &rule->match, problem)) &&
	       read_options(parts.options, rule, problem);
}

bool forward_read(const char *text, struct rule *rule, struct problem *problem)
{
	return read_partial_forward(text, rule, problem) &&
	       (rule->match.inside ||
		refuse(problem,
		       "'%s' names no host; write it like tcp:8080=192.168.1.10:80",
		       text));
}

static struct word outside_word(const struct xnat_rule *match)
{
	const struct word address = address_word(match->outside);
	struct word word = protocol_word(match->protocol);

	if (match->origin != XNAT_FORWARD)
		return match->outside ? address : word;
	if (match->outside)
		word_add(&word, ":%s", address.text);
	word_add(&word, ":%s", ports_word(match->first, match->last).text);
	return word;
}

struct word rule_word(const struct rule *rule)
{
	const struct xnat_rule *match = &rule->match;
	struct word word = outside_word(match);

	word_add(&word, "=%s", address_word(match->inside).text);
	if (match->inside_first != match->first)
		word_add(&word, ":%u", match->inside_first);
	if (match->remote.mask)
		word_add(&word, ",from=%s", prefix_word(&match->remote).text);
	if (rule->lifetime)
		word_add(&word, ",for=%s", time_word(rule->lifetime).text);
	return word;
}

/* A forward comes before a map-protocol, and so those two never clash. */
static bool overlap(const struct xnat_rule *a, const struct xnat_rule *b)
{
	if (a->origin == XNAT_MAP_ADDRESS || b->origin == XNAT_MAP_ADDRESS)
		return a->outside == b->outside;
	return a->origin == b->origin && a->protocol == b->protocol &&
	       (!a->outside || !b->outside || a->outside == b->outside) &&
	       a->first <= b->last && b->first <= a->last &&
	       !((a->remote.addr ^ b->remote.addr) & a->remote.mask &
		 b->remote.mask);
}

bool rule_append(struct settings *settings, const struct rule *rule,
		 struct problem *problem)
{
	if (settings->rule_count == MAX_RULES)
		return refuse(
			problem,
			"too many; the limit is %d of forward, map-address and map-protocol in all",
			MAX_RULES);
	settings->rules[settings->rule_count++] = *rule;
	return true;
}

bool rule_add(struct settings *settings, const struct rule *rule,
	      struct problem *problem)
{
	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (overlap(&settings->rules[i].match, &rule->match))
			return refuse(problem, "%s overlaps %s",
				      rule_word(rule).text,
				      rule_word(&settings->rules[i]).text);
	return rule_append(settings, rule, problem);
}

bool rules_contain(const struct settings *settings, const struct rule *rule,
		   uint32_t *at)
{
	for (uint32_t left = settings->rule_count; left; left--, ++*at) {
		if (*at >= settings->rule_count)
			*at = 0;
		if (!memcmp(&settings->rules[*at].match, &rule->match,
			    sizeof(rule->match)))
			return true;
	}
	return false;
}

bool rule_renew(struct settings *settings, const struct rule *rule,
		struct problem *problem)
{
	uint32_t at = 0;

	if (!rules_contain(settings, rule, &at))
		return rule_add(settings, rule, problem);
	settings->rules[at].lifetime = rule->lifetime;
	return true;
}

void rule_remove(struct settings *settings, struct rule *rule)
{
	const struct rule *end = &settings->rules[--settings->rule_count];

	memmove(rule, rule + 1, (size_t)(end - rule) * sizeof(*rule));
}

static bool is_selected(const struct xnat_rule *match,
			const struct xnat_rule *given)
{
	return match->origin == XNAT_FORWARD &&
	       match->protocol == given->protocol &&
	       match->outside == given->outside &&
	       match->first == given->first && match->last == given->last &&
	       (!given->inside ||
		(match->inside == given->inside &&
		 match->inside_first == given->inside_first)) &&
	       (!given->remote.mask ||
		(match->remote.addr == given->remote.addr &&
		 match->remote.mask == given->remote.mask));
}

bool forward_is_listed(const struct settings *settings, const char *text)
{
	struct problem problem;
	struct rule given;

	if (!read_partial_forward(text, &given, &problem))
		return false;
	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (is_selected(&settings->rules[i].match, &given.match))
			return true;
	return false;
}

bool forward_remove(struct settings *settings, const char *text,
		    struct problem *problem)
{
	struct rule given, *found = NULL;

	if (!read_partial_forward(text, &given, problem))
		return false;
	for (uint32_t i = 0; i < settings->rule_count; i++) {
		if (!is_selected(&settings->rules[i].match, &given.match))
			continue;
		if (found)
			return refuse(
				problem,
				"several forwards are on %s; give one as 'xnat forward' lists it",
				text);
		found = &settings->rules[i];
	}
	if (!found)
		return refuse(
			problem,
			"there is no forward %s; 'xnat forward' lists them",
			text);
	rule_remove(settings, found);
	return true;
}

void rules_age(struct settings *settings, uint32_t seconds)
{
	for (uint32_t i = settings->rule_count; i--;) {
		struct rule *rule = &settings->rules[i];

		if (rule->lifetime > seconds)
			rule->lifetime -= seconds;
		else if (rule->lifetime)
			rule_remove(settings, rule);
	}
}

static void print_rules(const struct setting *setting,
			const struct settings *settings, FILE *to)
{
	for (uint32_t i = 0; i < settings->rule_count; i++)
		if (settings->rules[i].match.origin == setting->origin)
			setting_print_word(setting,
					   rule_word(&settings->rules[i]), to);
}

static bool parse_forward(const struct setting *setting,
			  struct settings *settings, const char *text,
			  struct problem *problem)
{
	struct rule rule;

	(void)setting;
	return forward_read(text, &rule, problem) &&
	       rule_add(settings, &rule, problem);
}

const struct setting_type forward_type = { parse_forward, print_rules, true };

static bool read_mapped_protocol(const char *text, uint8_t *protocol,
				 struct problem *problem)
{
	return read_protocol(text, protocol, problem) &&
	       (!is_untranslatable(*protocol) ||
		refuse(problem,
		       "protocol %u cannot be translated: its checksum covers the addresses",
		       *protocol));
}

static bool parse_mapping(const struct setting *setting,
			  struct settings *settings, const char *text,
			  struct problem *problem)
{
	const bool of_address = setting->origin == XNAT_MAP_ADDRESS;
	struct rule rule = { .match = { .last = UINT16_MAX,
					.origin = setting->origin } };
	struct xnat_rule *match = &rule.match;
	struct parts parts;

	if (!split_rule(text, &parts, problem))
		return false;
	if (!parts.inside || (of_address && parts.options))
		return refuse(problem, "'%s' is not %s", text,
			      setting->argument);
	return (of_address ? read_host(parts.outside, &match->outside, problem)
			   : read_mapped_protocol(parts.outside,
						  &match->protocol, problem)) &&
	       read_host(parts.inside, &match->inside, problem) &&
	       read_options(parts.options, &rule, problem) &&
	       rule_add(settings, &rule, problem);
}

const struct setting_type mapping_type = { parse_mapping, print_rules, true };
