// SPDX-License-Identifier: GPL-2.0-only
#include "instance/instance.h"
#include "verbs/output.h"
#include "verbs/verbs.h"

int verb_flush(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network network AUTO_NETWORK = {};
	int result = instance_require(&instance, &network);

	if (!result)
		result = instance_open_table(instance);
	if (!result)
		result = table_flush(&instance->table, filter_picks,
				     &command->filter);
	if (result < 0)
		return result;

	if (command->json) {
		struct json_object *root = json_object_new_object();

		put_number(root, "flushed", (uint64_t)result);
		print_json(root, "\n");
	} else {
		printf("flushed %d flow%s\n", result, result == 1 ? "" : "s");
	}
	return 0;
}
