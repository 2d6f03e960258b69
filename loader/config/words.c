// SPDX-License-Identifier: GPL-2.0-only
/* Parsing and printing numbers, times, ports and addresses. */
#include "config/words.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include <json.h>

bool refuse(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	problem->setting = NULL;
	return false;
}

bool problem_prefix(struct problem *problem, const char *name)
{
	const struct problem cause = *problem;

	refuse(problem, "%s: %s", name, cause.text);
	problem->setting = name;
	return false;
}

bool fits_word(const char *text, struct problem *problem)
{
	return strlen(text) < WORD_SIZE - 1 ||
	       refuse(problem, "'%.40s...' is too long", text);
}

bool next_word(const char **list, struct word *word)
{
	static const char separators[] = ", \t";
	const char *start = *list + strspn(*list, separators);
	const size_t length = strcspn(start, separators);

	*word = word_printf("%.*s", (int)length, start);
	*list = start + length;
	return length;
}

void word_add(struct word *word, const char *format, ...)
{
	const size_t used = strlen(word->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(word->text + used, sizeof(word->text) - used, format,
		  arguments);
	va_end(arguments);
}

char *split_at(char *text, char separator)
{
	char *rest = strchr(text, separator);

	if (rest)
		*rest++ = '\0';
	return rest;
}

const char *read_number(const char *text, uint64_t *number)
{
	char *rest;

	if (!isdigit((unsigned char)*text))
		return NULL;
	*number = strtoull(text, &rest, 10);
	/* Out of every range, with room left to multiply by a unit. */
	if (*number > UINT32_MAX)
		*number = (uint64_t)UINT32_MAX + 1;
	return rest;
}

bool is_number(const char *text, uint32_t min, uint32_t max, uint64_t *number)
{
	const char *rest = read_number(text, number);

	return rest && !*rest && *number >= min && *number <= max;
}

static const struct {
	const char *suffix;
	uint32_t seconds;
} units[] = {
	{ "d", 86400 }, { "h", 3600 }, { "m", 60 }, { "s", 1 }, { "", 1 },
};

bool read_time(const char *text, uint32_t *seconds, struct problem *problem)
{
	uint64_t count = 0, total = 0;
	const char *suffix = read_number(text, &count);

	for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++)
		if (!strcasecmp(suffix + strspn(suffix, " "), units[i].suffix))
			total = count * units[i].seconds;
	if (!total || total > (uint64_t)MAX_TIME)
		return refuse(
			problem,
			"'%s' is not a time from 1s to %ud, written like 90, 90s, 5m or 2h",
			text, MAX_TIME / units[0].seconds);
	*seconds = (uint32_t)total;
	return true;
}

struct word time_word(uint32_t seconds)
{
	size_t unit = 0;

	while (seconds % units[unit].seconds)
		unit++;
	return word_printf("%u%s", seconds / units[unit].seconds,
			   units[unit].suffix);
}

bool read_mark(const char *text, uint32_t *mark, struct problem *problem)
{
	const bool hex = !strncasecmp(text, "0x", 2);
	char *rest;
	const uint64_t number = strtoull(text, &rest, hex ? 16 : 10);

	if (!isdigit((unsigned char)*text) || *rest || number > UINT32_MAX)
		return refuse(problem,
			      "'%s' is not a mark of 32 bits, like 16 or 0x10",
			      text);
	*mark = (uint32_t)number;
	return true;
}

/* Not from /etc/protocols: a file must read the same on every machine. */
static const char *const protocol_names[UINT8_MAX + 1] = {
	[IPPROTO_ICMP] = "icmp",     [IPPROTO_IGMP] = "igmp",
	[IPPROTO_IPIP] = "ipip",     [IPPROTO_TCP] = "tcp",
	[IPPROTO_UDP] = "udp",	     [IPPROTO_IPV6] = "ipv6",
	[IPPROTO_GRE] = "gre",	     [IPPROTO_ESP] = "esp",
	[IPPROTO_AH] = "ah",	     [IPPROTO_SCTP] = "sctp",
	[IPPROTO_ICMPV6] = "icmpv6",
};

bool read_protocol(const char *text, uint8_t *protocol, struct problem *problem)
{
	uint64_t number = 0;

	for (size_t i = 0; i < ARRAY_SIZE(protocol_names); i++)
		if (protocol_names[i] && !strcasecmp(text, protocol_names[i]))
			number = i;
	if (!number && !is_number(text, 1, UINT8_MAX, &number))
		return refuse(
			problem,
			"'%s' is not a protocol: tcp, udp, icmp, gre, esp, or a number from 1 to 255",
			text);
	*protocol = (uint8_t)number;
	return true;
}

struct word protocol_word(uint8_t protocol)
{
	const char *name = protocol_names[protocol];

	return name ? word_printf("%s", name) : word_printf("%u", protocol);
}

bool read_ports(const char *text, struct port_range *ports,
		struct problem *problem)
{
	struct word word = word_printf("%s", text);
	const char *upper = split_at(word.text, '-');
	uint64_t first, last;

	if (!fits_word(text, problem))
		return false;
	if (!is_number(word.text, 1, UINT16_MAX, &first) ||
	    !is_number(upper ?: word.text, 1, UINT16_MAX, &last))
		return refuse(
			problem,
			"'%s' is not a port from 1 to 65535, or a range like 5000-5010",
			text);
	if (first > last)
		return refuse(problem, "the range %s runs backwards", text);
	*ports = (struct port_range){ (uint16_t)first, (uint16_t)last };
	return true;
}

struct word ports_word(uint16_t first, uint16_t last)
{
	return first == last ? word_printf("%u", first)
			     : word_printf("%u-%u", first, last);
}

static bool read_address(const char *text, __be32 *addr,
			 struct problem *problem)
{
	return inet_pton(AF_INET, text, addr) == 1 ||
	       refuse(problem, "'%s' is not an IPv4 address", text);
}

bool read_host(const char *text, __be32 *addr, struct problem *problem)
{
	return read_address(text, addr, problem) &&
	       (is_unicast(*addr) ||
		refuse(problem, "%s is not an address that a host can have",
		       text));
}

struct word address_word(__be32 addr)
{
	struct word word;

	inet_ntop(AF_INET, &addr, word.text, sizeof(word.text));
	return word;
}

bool read_prefix(const char *text, struct xnat_prefix *prefix,
		 struct problem *problem)
{
	struct word word = word_printf("%s", text);
	const char *bits = split_at(word.text, '/');
	uint64_t length = 32;
	__be32 addr;

	if (!fits_word(text, problem) ||
	    !read_address(word.text, &addr, problem))
		return false;
	if (bits && !is_number(bits, 0, 32, &length))
		return refuse(problem, "'%s': a prefix has from 0 to 32 bits",
			      text);
	prefix->mask = htonl((uint32_t)(UINT64_MAX << (32 - length)));
	prefix->addr = addr & prefix->mask;
	if (prefix->addr == addr)
		return true;
	return refuse(problem,
		      "'%s' has bits beyond its length; did you mean %s?", text,
		      prefix_word(prefix).text);
}

struct word prefix_word(const struct xnat_prefix *prefix)
{
	const int length = __builtin_popcount(prefix->mask);
	struct word word = address_word(prefix->addr);

	if (length < 32)
		word_add(&word, "/%d", length);
	return word;
}

bool is_utf8(const char *text)
{
	struct json_object *string = json_object_new_string(text);
	struct json_tokener *tokener = json_tokener_new();
	struct json_object *back;

	json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
	back = json_tokener_parse_ex(tokener,
				     json_object_to_json_string(string), -1);
	json_tokener_free(tokener);
	json_object_put(string);
	return json_object_put(back);
}

struct word utf8_word(const char *text)
{
	struct word word = {};
	const bool valid = is_utf8(text);

	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		word_add(&word, valid || isascii(*c) ? "%c" : "\\x%02x", *c);
	return word;
}
