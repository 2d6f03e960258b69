// SPDX-License-Identifier: GPL-2.0-only
/* Parsing and printing lists of addresses, ports and matches. */
#include "config/lists.h"

#include <arpa/inet.h>
#include <strings.h>

#define MAX_RANGE_ADDRESSES 65536

/* A setting's list, with room for `setting->max` items. */
struct list {
	const struct setting *setting;
	void *items;
	uint32_t *length;
};

typedef bool item_parser(const struct list *list, const char *text,
			 struct problem *problem);

static bool parse_list(const struct setting *setting, struct settings *settings,
		       const char *text, item_parser *parse,
		       struct problem *problem)
{
	const struct list list = {
		setting,
		FIELD(void, settings, setting),
		(void *)((char *)settings + setting->length_offset),
	};
	struct word word;
	bool any = false;

	for (; next_word(&text, &word); any = true)
		if (!fits_word(word.text, problem) ||
		    !parse(&list, word.text, problem))
			return false;
	return any ||
	       refuse(problem, "give at least one %s", setting->argument);
}

static bool append(const struct list *list, const void *item, size_t size,
		   struct problem *problem)
{
	if (*list->length == list->setting->max)
		return refuse(problem, "too many; the limit is %u",
			      list->setting->max);
	memcpy((char *)list->items + size * (*list->length)++, item, size);
	return true;
}

typedef struct word item_printer(const void *items, uint32_t index);

static void print_list(const struct setting *setting,
		       const struct settings *settings, item_printer *print,
		       FILE *to)
{
	const uint32_t *length =
		(const void *)((const char *)settings + setting->length_offset);

	for (uint32_t i = 0; i < *length; i++)
		setting_print_word(
			setting, print(&VALUE(char, settings, setting), i), to);
}

#define LIST_TYPE(name, parse_item, print_item)                               \
	static bool parse_##name(const struct setting *setting,               \
				 struct settings *settings, const char *text, \
				 struct problem *problem)                     \
	{                                                                     \
		return parse_list(setting, settings, text, parse_item,        \
				  problem);                                   \
	}                                                                     \
	static void print_##name(const struct setting *setting,               \
				 const struct settings *settings, FILE *to)   \
	{                                                                     \
		print_list(setting, settings, print_item, to);                \
	}                                                                     \
	const struct setting_type name##_type = { parse_##name, print_##name, \
						  true }

static bool append_range(const struct list *list, const char *text,
			 uint32_t first, uint32_t last, struct problem *problem)
{
	const struct xnat_range *ranges = list->items;
	struct xnat_range range = { first, last, 0 };

	for (uint32_t i = 0; i < *list->length; i++) {
		if (first <= ranges[i].last && ranges[i].first <= last)
			return refuse(problem, "%s overlaps an earlier entry",
				      text);
		range.before += ranges[i].last - ranges[i].first + 1;
	}
	return append(list, &range, sizeof(range), problem);
}

static bool parse_address_range(const struct list *list, const char *text,
				struct problem *problem)
{
	struct word word = word_printf("%s", text);
	const char *upper = split_at(word.text, '-');
	struct xnat_prefix prefix;
	__be32 first, last;

	if (upper) {
		if (!read_host(word.text, &first, problem) ||
		    !read_host(upper, &last, problem))
			return false;
	} else {
		split_at(word.text, '/');
		if (!read_prefix(text, &prefix, problem) ||
		    !read_host(word.text, &first, problem))
			return false;
		last = first | ~prefix.mask;
	}
	if (ntohl(first) > ntohl(last))
		return refuse(problem, "the range %s runs backwards", text);
	if (ntohl(last) - ntohl(first) >= MAX_RANGE_ADDRESSES ||
	    !is_unicast(last))
		return refuse(
			problem,
			"%s is too wide; the limit is %d hosts' addresses",
			text, MAX_RANGE_ADDRESSES);
	return append_range(list, text, ntohl(first), ntohl(last), problem);
}

static struct word address_range_word(const void *items, uint32_t index)
{
	const struct xnat_range *range =
		(const struct xnat_range *)items + index;
	struct word word = address_word(htonl(range->first));

	if (range->first != range->last)
		word_add(&word, "-%s", address_word(htonl(range->last)).text);
	return word;
}

LIST_TYPE(addresses, parse_address_range, address_range_word);

static bool parse_port_range(const struct list *list, const char *text,
			     struct problem *problem)
{
	struct port_range ports;

	return read_ports(text, &ports, problem) &&
	       append_range(list, text, ports.first, ports.last, problem);
}

static struct word port_range_word(const void *items, uint32_t index)
{
	const struct xnat_range *range =
		(const struct xnat_range *)items + index;

	return ports_word((uint16_t)range->first, (uint16_t)range->last);
}

LIST_TYPE(ports, parse_port_range, port_range_word);

static bool append_prefix(const struct list *list, const char *text,
			  struct problem *problem)
{
	struct xnat_prefix prefix;

	return read_prefix(text, &prefix, problem) &&
	       append(list, &prefix, sizeof(prefix), problem);
}

static bool parse_prefix(const struct list *list, const char *text,
			 struct problem *problem)
{
	if (strcasecmp(text, "private") != 0)
		return append_prefix(list, text, problem);
	return append_prefix(list, "10.0.0.0/8", problem) &&
	       append_prefix(list, "172.16.0.0/12", problem) &&
	       append_prefix(list, "192.168.0.0/16", problem);
}

static struct word listed_prefix_word(const void *items, uint32_t index)
{
	return prefix_word((const struct xnat_prefix *)items + index);
}

LIST_TYPE(prefixes, parse_prefix, listed_prefix_word);

static bool read_match_ports(const char *text, struct xnat_match *match,
			     struct problem *problem)
{
	struct port_range ports;

	if (!read_ports(text, &ports, problem))
		return false;
	match->first = ports.first;
	match->last = ports.last;
	return true;
}

/* PROTOCOL[:PORTS] */
static bool parse_service(const struct list *list, const char *text,
			  struct problem *problem)
{
	struct xnat_match match = { .last = UINT16_MAX };
	struct word word = word_printf("%s", text);
	const char *ports = split_at(word.text, ':');

	if (!read_protocol(word.text, &match.protocol, problem))
		return false;
	if (ports && match.protocol != IPPROTO_TCP &&
	    match.protocol != IPPROTO_UDP)
		return refuse(problem, "'%s': only tcp and udp have ports",
			      text);
	return (!ports || read_match_ports(ports, &match, problem)) &&
	       append(list, &match, sizeof(match), problem);
}

/* VALUE[/MASK] */
static bool read_match_mark(const char *text, struct xnat_match *match,
			    struct problem *problem)
{
	struct word word = word_printf("%s", text);
	const char *mask = split_at(word.text, '/');

	match->mark_mask = UINT32_MAX;
	if (!read_mark(word.text, &match->mark, problem) ||
	    (mask && !read_mark(mask, &match->mark_mask, problem)))
		return false;
	if (!match->mark_mask || match->mark & ~match->mark_mask)
		return refuse(
			problem,
			"'%s': the mask must cover the mark, and not be 0",
			text);
	return true;
}

/* A number alone is a port here, so a whole protocol needs its name. */
static bool parse_keep_item(const struct list *list, const char *text,
			    struct problem *problem)
{
	static const char mark[] = "mark:";
	struct xnat_match match = { .last = UINT16_MAX };
	bool valid;

	if (!strncasecmp(text, mark, strlen(mark)))
		valid = read_match_mark(text + strlen(mark), &match, problem);
	else if (!strchr(text, ':') && strchr(text, '.'))
		valid = read_prefix(text, &match.host, problem);
	else if (!text[strspn(text, "0123456789-")])
		valid = read_match_ports(text, &match, problem);
	else if (strchr(text, ':') ||
		 read_protocol(text, &match.protocol, problem))
		return parse_service(list, text, problem);
	else
		return refuse(
			problem,
			"'%s' is not an address, a port, a protocol or a mark, like 192.168.1.5, 5060, tcp:80 or mark:0x10",
			text);
	return valid && append(list, &match, sizeof(match), problem);
}

struct word match_word(const void *items, uint32_t index)
{
	const struct xnat_match *match =
		(const struct xnat_match *)items + index;
	const struct word ports = ports_word(match->first, match->last);
	const struct word protocol = protocol_word(match->protocol);

	if (match->mark_mask == UINT32_MAX)
		return word_printf("mark:0x%x", match->mark);
	if (match->mark_mask)
		return word_printf("mark:0x%x/0x%x", match->mark,
				   match->mark_mask);
	if (!match->protocol)
		return match->first ? ports : prefix_word(&match->host);
	return match->first ? word_printf("%s:%s", protocol.text, ports.text)
			    : protocol;
}

LIST_TYPE(services, parse_service, match_word);
LIST_TYPE(keep, parse_keep_item, match_word);
