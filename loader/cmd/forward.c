// SPDX-License-Identifier: GPL-2.0-only
/* xnat forward: lists, adds and deletes port forwards. */
#include "apply/load.h"
#include "cmd/verbs.h"
#include "config/rules.h"
#include "output/json.h"
#include "state/lock.h"
#include "state/undo_log.h"
#include "util/report.h"

static void put_forward(struct json_object *object, const struct rule *rule)
{
	const struct xnat_rule *match = &rule->match;
	const struct word text = rule_word(rule);
	const struct word protocol = protocol_word(match->protocol);
	const struct word outside = address_word(match->outside);
	const struct word inside = address_word(match->inside);
	const struct word from = prefix_word(&match->remote);

	put_text(object, "forward", text.text);
	put_text(object, "protocol", protocol.text);
	put_endpoint(object, "outside", match->outside ? outside.text : NULL,
		     match->first);
	put_endpoint(object, "inside", inside.text, match->inside_first);
	put_number(object, "ports", match->last - match->first + 1U);
	put_text(object, "from", from.text);
	if (rule->lifetime)
		put_number(object, "expires", rule->lifetime);
	else
		put_text(object, "expires", NULL);
}

static void print_forwards(const struct settings *settings, bool json)
{
	struct json_object *array = json ? json_object_new_array() : NULL;

	for (uint32_t i = 0; i < settings->rule_count; i++) {
		const struct rule *rule = &settings->rules[i];
		const struct word word = rule_word(rule);

		if (rule->match.origin != XNAT_FORWARD)
			continue;
		if (json)
			put_forward(append_object(array), rule);
		else
			puts(word.text);
	}
	if (json)
		print_json(array, "\n");
}

static int list(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	const int error = instance_require(&instance, NULL);

	if (!error)
		print_forwards(&instance->settings, command->json);
	return error;
}

/* An older release, or what a killed load has left, needs a whole load. */
static int load_with_rules(struct instance *old, struct network *net,
			   int lock_fd)
{
	struct instance *next AUTO_INSTANCE = instance_new();

	if (!next)
		return -ENOMEM;
	settings_copy(&next->settings, &old->settings);
	next->leaves_forwarding = true;
	next->settings_time = old->settings_time;
	return apply_load(next, old, net, lock_fd);
}

/* With no `added`, it removes the forward that the command names. */
static int change(const struct command *command, const struct rule *added)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network net AUTO_NETWORK = {};
	struct problem problem;
	int error = lock_fd < 0
			    ? lock_fd
			    : instance_require_locked(&instance, &net, lock_fd);

	/* A killed command may have stored rules that are not in force yet. */
	if (!error && undo_log_intent())
		error = instance_write_settings(instance);
	if (error)
		return error;
	if (!(added ? rule_add(&instance->settings, added, &problem)
		    : forward_remove(&instance->settings, command->operands[1],
				     &problem)) ||
	    !settings_validate(&instance->settings, &problem))
		return fail(-EINVAL, "%s", problem.text);
	error = map_is_current(&instance->maps, MAP_RULES) && !undo_log_intent()
			? apply_rules(instance)
			: load_with_rules(instance, &net, lock_fd);
	if (!error && command->json)
		print_forwards(&instance->settings, true);
	return error;
}

static int add(const struct command *command)
{
	struct problem problem;
	struct rule rule;

	if (!forward_read(command->operands[1], &rule, &problem))
		return fail(-EUSAGE, "forward: %s", problem.text);
	if (rule.lifetime && command->lifetime)
		return fail(-EUSAGE, "give for= or --lifetime, not both");
	rule.lifetime |= command->lifetime;
	return change(command, &rule);
}

int verb_forward(const struct command *command)
{
	const int count = command->operand_count;
	const char *action = count ? command->operands[0] : "list";

	if (count == 2 && strcmp(action, "add") == 0)
		return add(command);
	if (command->lifetime)
		return fail(
			-EUSAGE,
			"--lifetime works only with 'xnat forward add FORWARD'");
	if (count == 2 && strcmp(action, "del") == 0)
		return change(command, NULL);
	if (count <= 1 && strcmp(action, "list") == 0)
		return list(command);
	return fail(
		-EUSAGE,
		"write 'xnat forward', 'xnat forward add tcp:8080=192.168.1.10:80' or 'xnat forward del tcp:8080'");
}
