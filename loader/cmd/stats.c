// SPDX-License-Identifier: GPL-2.0-only
/* xnat stats: prints the packet counters. */
#include "cmd/verbs.h"
#include "datapath/counters.h"
#include "output/json.h"
#include "state/instance.h"

static void print_as_json(const struct counters *counters)
{
	struct json_object *root = json_object_new_object(), *each;

	for (int group = 0; group < XNAT_GROUP_PASSED; group++)
		put_count(root, group_names[group], &counters->group[group]);
	each = put_object(root, "outcomes");
	for (int i = 0; i < XNAT_OUTCOME_COUNT; i++)
		put_count(each, outcomes[i].name, &counters->outcome[i]);
	print_json(root, "\n");
}

static void print_outcomes(const struct counters *counters,
			   enum xnat_group group, const char *heading)
{
	if (counters->group[group].packets)
		printf("\n%s\n", heading);
	for (int i = 0; i < XNAT_OUTCOME_COUNT; i++)
		if (outcomes[i].group == group && counters->outcome[i].packets)
			printf("  %-24s%12ju  %s\n", outcomes[i].name,
			       (uintmax_t)counters->outcome[i].packets,
			       outcomes[i].meaning);
}

static void print_as_text(const struct counters *counters)
{
	printf("%-18s%20s%22s\n", "transit", "packets", "bytes");
	for (int group = 0; group < XNAT_GROUP_PASSED; group++)
		printf("  %-16s%20ju%22ju\n", group_names[group],
		       (uintmax_t)counters->group[group].packets,
		       (uintmax_t)counters->group[group].bytes);
	print_outcomes(counters, XNAT_GROUP_DROPPED, "dropped because");
	print_outcomes(
		counters, XNAT_GROUP_PASSED,
		"passed to the next stage by XDP (xdp_), TC ingress (up_) or TC egress (out_)");
}

int verb_stats(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct counters counters;
	int error = instance_require(&instance, NULL)
			    ?: counters_read(&instance->maps, &counters);

	if (!error)
		(command->json ? print_as_json : print_as_text)(&counters);
	return error;
}
