// SPDX-License-Identifier: GPL-2.0-only
/* The settings lan, wan and poll. */
#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "config/lists.h"

const char *role_name(enum xnat_role role)
{
	return role == XNAT_WAN ? "wan" : "lan";
}

bool is_pattern(const char *name)
{
	return strpbrk(name, "*?");
}

enum xnat_role settings_role_of(const struct settings *settings,
				const char *name)
{
	enum xnat_role role = XNAT_NO_ROLE;

	for (uint32_t i = 0; i < settings->interface_count; i++) {
		const struct interface *given = &settings->interfaces[i];

		if (strcmp(given->name, name) == 0)
			return given->role;
		/* If patterns of both roles match, WAN is the safe choice. */
		if (given->role > role && is_pattern(given->name) &&
		    !fnmatch(given->name, name, FNM_NOESCAPE))
			role = given->role;
	}
	return role;
}

bool settings_have_pattern(const struct settings *settings, enum xnat_role role)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (settings->interfaces[i].role == role &&
		    is_pattern(settings->interfaces[i].name))
			return true;
	return false;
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
	/* It goes into JSON, which has no way to hold other bytes. */
	return is_utf8(name);
}

static bool check_name(const char *name, struct problem *problem)
{
	return is_interface_name(name) ||
	       refuse(problem,
		      "'%s' is not an interface name: up to 15 bytes of text, with no space, comma, colon or slash",
		      name);
}

uint32_t settings_count_role(const struct settings *settings,
			     enum xnat_role role)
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

	if (!check_name(name, problem))
		return false;
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (strcmp(settings->interfaces[i].name, name) == 0)
			return refuse(
				problem,
				"interface %s is named twice; name each once, as a LAN or as the WAN",
				name);
	if (settings->interface_count == XNAT_MAX_LINKS)
		return refuse(problem, "too many interfaces; the limit is %d",
			      XNAT_MAX_LINKS);
	if (role == XNAT_WAN &&
	    settings_count_role(settings, role) == XNAT_MAX_WANS)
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
	struct word name;
	bool any = false;

	while (next_word(&text, &name)) {
		if (!settings_add_interface(settings, name.text,
					    role_of(setting), problem))
			return false;
		any = true;
	}
	return any || refuse(problem, "name an interface");
}

static void print_interfaces(const struct setting *setting,
			     const struct settings *settings, FILE *to)
{
	for (uint32_t i = 0; i < settings->interface_count; i++)
		if (settings->interfaces[i].role == role_of(setting))
			fprintf(to, "%s = %s\n", setting->name,
				settings->interfaces[i].name);
}

const struct setting_type interfaces_type = { parse_interfaces,
					      print_interfaces, true };

bool settings_poll(const struct settings *settings, const char *name)
{
	for (uint32_t i = 0; i < settings->poll.count; i++) {
		const char *given = settings->poll.names[i];

		if (is_pattern(given) ? !fnmatch(given, name, FNM_NOESCAPE)
				      : strcmp(given, name) == 0)
			return true;
	}
	return false;
}

/* `none` empties the list, so that a flag can override a file. */
static bool add_to_poll(struct name_list *list, const char *name,
			struct problem *problem)
{
	if (strcasecmp(name, "none") == 0) {
		*list = (struct name_list){};
		return true;
	}
	if (!check_name(name, problem))
		return false;
	if (list->count == ARRAY_SIZE(list->names))
		return refuse(problem, "too many; the limit is %zu",
			      ARRAY_SIZE(list->names));
	SET_TEXT(list->names[list->count],
		 strcasecmp(name, "all") ? name : "*");
	list->count++;
	return true;
}

static bool parse_poll(const struct setting *setting, struct settings *settings,
		       const char *text, struct problem *problem)
{
	struct word name;

	if (!next_word(&text, &name))
		return refuse(problem, "give at least one %s",
			      setting->argument);
	do {
		if (!add_to_poll(&settings->poll, name.text, problem))
			return false;
	} while (next_word(&text, &name));
	return true;
}

static void print_poll(const struct setting *setting,
		       const struct settings *settings, FILE *to)
{
	for (uint32_t i = 0; i < settings->poll.count; i++) {
		const char *name = settings->poll.names[i];

		fprintf(to, "%s = %s\n", setting->name,
			strcmp(name, "*") ? name : "all");
	}
}

const struct setting_type poll_type = { parse_poll, print_poll, true };
