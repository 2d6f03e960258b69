// SPDX-License-Identifier: GPL-2.0-only
#include "config/settings.h"

#include <ctype.h>
#include <stdarg.h>
#include <stddef.h>

#include <json.h>

#include "config/values.h"

/* At 1,000 jiffies a second, this keeps well inside a 32-bit clock. */
#define LONGEST_TIMEOUT (14 * 86400)
#define MOST_FLOWS (1U << 23)

const char *const mode_names[] = { "auto", "native", "generic", "tc", NULL };

const char *role_name(enum xnat_role role)
{
	return role == XNAT_WAN ? "wan" : "lan";
}

bool refuse(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return false;
}

/* A name goes into JSON, which has no way to hold other bytes. */
static bool is_utf8(const char *text)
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

/* The kernel's rules, and that the name can stand in a config file. */
static bool is_interface_name(const char *name)
{
	if (!*name || strlen(name) >= XNAT_NAME_SIZE || strpbrk(name, "/:, ") ||
	    strchr("#;", *name))
		return false;
	for (const char *c = name; *c; c++)
		if (iscntrl((unsigned char)*c))
			return false;
	return is_utf8(name);
}

static uint32_t count_role(const struct settings *settings, enum xnat_role role)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < settings->interface_count; i++)
		count += settings->interfaces[i].role == role;
	return count;
}

bool settings_add_interface(struct settings *settings, const char *name,
			    enum xnat_role role, struct problem *problem)
{
	struct interface *added;

	if (!is_interface_name(name))
		return refuse(
			problem,
			"'%s' is not an interface name: up to 15 bytes of text, with no space, comma, colon or slash",
			name);
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (strcmp(settings->interfaces[i].name, name) == 0)
			return refuse(
				problem,
				"interface %s is named twice; name each once, as a LAN or as the WAN",
				name);
	if (settings->interface_count == XNAT_MAX_LINKS)
		return refuse(problem, "too many interfaces; the limit is %d",
			      XNAT_MAX_LINKS);
	if (role == XNAT_WAN && count_role(settings, role) == XNAT_MAX_WANS)
		return refuse(problem, "too many WANs; the limit is %d",
			      XNAT_MAX_WANS);

	added = &settings->interfaces[settings->interface_count++];
	SET_TEXT(added->name, name);
	added->role = role;
	return true;
}

static enum xnat_role role_of(const struct setting *setting)
{
	return strcmp(setting->name, role_name(XNAT_WAN)) ? XNAT_LAN : XNAT_WAN;
}

static bool parse_interfaces(const struct setting *setting,
			     struct settings *settings, const char *text,
			     struct problem *problem)
{
	char name[4 * XNAT_NAME_SIZE];
	bool any = false;

	while (next_word(&text, name, sizeof(name))) {
		if (!settings_add_interface(settings, name, role_of(setting),
					    problem))
			return false;
		any = true;
	}
	return any || refuse(problem, "%s: name an interface", setting->name);
}

static void print_interfaces(const struct setting *setting,
			     const struct settings *settings, FILE *to)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (settings->interfaces[i].role == role_of(setting))
			fprintf(to, "%s = %s\n", setting->name,
				settings->interfaces[i].name);
}

static const struct setting_type interfaces_type = { parse_interfaces,
						     print_interfaces, true };

#define AT(field) .offset = offsetof(struct settings, field)
#define TIMEOUT(field) \
	"TIME", &duration_type, AT(field), .least = 1, .most = LONGEST_TIMEOUT

const struct setting setting_table[] = {
	{ "lan", "NAME", &interfaces_type,
	  .help = "an inside interface; repeatable" },
	{ "wan", "NAME", &interfaces_type,
	  .help = "an outside interface, whose address is shared" },
	{ "mode", "auto|native|generic|tc", &choice_type, AT(mode),
	  .choices = mode_names, .help = "how to attach (auto)" },
	{ "no-nat", NULL, &switch_type, AT(no_nat),
	  .help = "route without translating" },
	{ "stateless", NULL, &switch_type, AT(stateless),
	  .help = "with no-nat: no flow table, and no firewall" },
	{ "max-flows", "COUNT", &count_type, AT(max_flows), .least = 1,
	  .most = MOST_FLOWS,
	  .help = "size of the flow table (follows memory)" },
	{ "udp-timeout", TIMEOUT(udp_timeout), .help = "idle UDP flows (5m)" },
	{ "tcp-timeout", TIMEOUT(tcp_timeout),
	  .help = "idle established TCP connections (124m)" },
	{ "tcp-transitory-timeout", TIMEOUT(tcp_transitory_timeout),
	  .help = "opening and closed TCP connections (4m)" },
	{ "icmp-timeout", TIMEOUT(icmp_timeout), .help = "idle pings (1m)" },
	{ NULL },
};
_Static_assert(ARRAY_SIZE(setting_table) <= MAX_SETTINGS, "too many settings");

/* RFC 4787 REQ-5, RFC 5382 REQ-5 and RFC 5508 REQ-2. */
void settings_init(struct settings *settings)
{
	*settings = (struct settings){
		.udp_timeout = 300,
		.tcp_timeout = 7440,
		.tcp_transitory_timeout = 240,
		.icmp_timeout = 60,
	};
}

bool settings_validate(const struct settings *settings, struct problem *problem)
{
	if (!count_role(settings, XNAT_LAN) || !count_role(settings, XNAT_WAN))
		return refuse(
			problem,
			"name at least one LAN and a WAN, as in 'xnat load eth0 eth1', or with lan and wan");
	if (settings->stateless && !settings->no_nat)
		return refuse(
			problem,
			"stateless needs no-nat: translating takes a flow table");
	return true;
}

void settings_print(const struct settings *settings, FILE *to)
{
	for (const struct setting *s = setting_table; s->name; s++)
		s->type->print(s, settings, to);
}
