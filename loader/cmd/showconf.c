// SPDX-License-Identifier: GPL-2.0-only
/* xnat showconf: prints the running settings. */
#include "cmd/verbs.h"
#include "config/schema.h"
#include "output/json.h"
#include "state/instance.h"

/* Each value as the file has it; one that is not set is null. */
static void put_lines(struct json_object *root, const struct setting *setting,
		      const struct settings *settings)
{
	AUTO_FREE char *text = setting_text(setting, settings);
	struct json_object *list = NULL;
	char *next;

	if (setting->type->repeatable)
		list = put_array(root, setting->name);
	else
		put_text(root, setting->name, NULL);
	for (char *line = text; line && *line; line = next) {
		const char *value =
			line + strlen(setting->name) + strlen(" = ");

		next = split_at(line, '\n');
		if (list)
			json_object_array_add(list,
					      json_object_new_string(value));
		else
			put_text(root, setting->name, value);
	}
}

static void put_setting(struct json_object *root, const struct setting *setting,
			const struct settings *settings)
{
	const struct setting_type *type = setting->type;

	if (type == &switch_type)
		put_bool(root, setting->name, VALUE(bool, settings, setting));
	else if (type == &duration_type || type == &mark_type ||
		 (type == &count_type && VALUE(uint32_t, settings, setting)))
		put_number(root, setting->name,
			   VALUE(uint32_t, settings, setting));
	else
		put_lines(root, setting, settings);
}

int verb_showconf(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	const int error = instance_require(&instance, NULL);
	struct json_object *root;

	if (error)
		return error;
	if (!command->json) {
		settings_print(&instance->settings, stdout);
		return 0;
	}
	root = json_object_new_object();
	for (const struct setting *s = setting_table; s->name; s++)
		put_setting(root, s, &instance->settings);
	print_json(root, "\n");
	return 0;
}
