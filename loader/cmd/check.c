// SPDX-License-Identifier: GPL-2.0-only
/* xnat check: validates a config file. */
#include "cmd/verbs.h"
#include "config/file.h"
#include "datapath/rule_index.h"
#include "output/json.h"

int verb_check(const struct command *command)
{
	static struct xnat_settings stored;
	static struct settings settings;
	struct config_file file = { .path = command->operands[0] };
	struct rule_index index CLEANUP(rule_index_free) = {};
	int error;

	settings_init(&settings);
	error = config_file_read(&file, &settings)
			?: config_file_validate(&file, &settings)
			?: settings_to_text(&settings, stored.text,
					    sizeof(stored.text))
			?: rule_index_build(&index, &settings, 0);
	if (error)
		return error;

	if (command->json)
		print_json_member("ok", json_object_new_boolean(true));
	else
		printf("%s: ok\n", file.path);
	return 0;
}
