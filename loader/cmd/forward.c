// SPDX-License-Identifier: GPL-2.0-only
/* xnat forward: lists, adds, renews and deletes port forwards. */
#include "apply/load.h"
#include "cmd/verbs.h"
#include "config/rules.h"
#include "output/json.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/undo_log.h"
#include "util/report.h"

static void put_forward(struct json_object *object, const struct rule *rule,
			bool is_kept)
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
	put_bool(object, "kept", is_kept);
}

static void print_forwards(const struct settings *settings,
			   const struct kept *kept, bool json)
{
	struct json_object *array = json ? json_object_new_array() : NULL;
	uint32_t at = 0;

	for (uint32_t i = 0; i < settings->rule_count; i++) {
		const struct rule *rule = &settings->rules[i];
		const struct word word = rule_word(rule);

		if (rule->match.origin != XNAT_FORWARD)
			continue;
		if (json)
			put_forward(append_object(array), rule,
				    rules_contain(kept->forwards, rule, &at));
		else
			puts(word.text);
	}
	if (json)
		print_json(array, "\n");
}

static int list(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct kept kept AUTO_KEPT = {};
	const int error = instance_require(&instance, NULL)
				  ?: kept_read(&kept, instance->settings_time);

	if (!error)
		print_forwards(command->keep ? kept.forwards
					     : &instance->settings,
			       &kept, command->json);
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

static int edit_to_add(struct settings *settings, struct kept *kept,
		       const struct rule *rule, bool keep)
{
	struct problem problem;
	uint32_t at = 0;

	if (!rule_renew(settings, rule, &problem) ||
	    !settings_validate(settings, &problem))
		return fail(-EINVAL, "%s", problem.text);
	if (keep && !rule_renew(kept->forwards, rule, &problem))
		return fail(-EINVAL, "among the kept forwards: %s",
			    problem.text);
	if (keep)
		return kept_stage(kept);
	if (!rules_contain(kept->forwards, rule, &at))
		return kept->has_expired ? kept_stage(kept) : 0;
	warn("without --keep, %s is no longer kept, and the next load removes it",
	     rule_word(rule).text);
	rule_remove(kept->forwards, &kept->forwards->rules[at]);
	return kept_stage(kept);
}

/* A kept forward that the last load left out is only in the file. */
static int edit_to_delete(struct settings *settings, struct kept *kept,
			  const char *text)
{
	const bool is_kept = forward_is_listed(kept->forwards, text);
	const bool is_only_kept = is_kept && !forward_is_listed(settings, text);
	struct problem problem;

	if ((!is_only_kept && !forward_remove(settings, text, &problem)) ||
	    (is_kept && !forward_remove(kept->forwards, text, &problem)))
		return fail(-EINVAL, "%s", problem.text);
	return is_kept || kept->has_expired ? kept_stage(kept) : 0;
}

/* With no `added`, it removes the forward that the command names. */
static int change(const struct command *command, const struct rule *added)
{
	AUTO_CLOSE int lock_fd = lock_for_change();
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network net AUTO_NETWORK = {};
	struct kept kept AUTO_KEPT = {};
	int error = lock_fd < 0
			    ? lock_fd
			    : instance_require_locked(&instance, &net, lock_fd);

	/* A killed command may have stored rules that are not in force yet. */
	if (!error && undo_log_intent())
		error = instance_write_settings(instance);
	error = error ?: kept_read(&kept, instance->settings_time);
	if (!error)
		error = added ? edit_to_add(&instance->settings, &kept, added,
					    command->keep)
			      : edit_to_delete(&instance->settings, &kept,
					       command->operands[1]);
	if (error)
		return error;
	error = map_is_current(&instance->maps, MAP_RULES) && !undo_log_intent()
			? apply_rules(instance)
			: load_with_rules(instance, &net, lock_fd);
	error = error ?: kept_commit(&kept);
	if (!error && command->json)
		print_forwards(&instance->settings, &kept, true);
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
	if (command->keep && strcmp(action, "del") == 0)
		return fail(
			-EUSAGE,
			"'xnat forward del' takes no --keep; it always deletes the kept forward too");
	if (count == 2 && strcmp(action, "del") == 0)
		return change(command, NULL);
	if (count <= 1 && strcmp(action, "list") == 0)
		return list(command);
	return fail(
		-EUSAGE,
		"write 'xnat forward', 'xnat forward add tcp:8080=192.168.1.10:80' or 'xnat forward del tcp:8080'");
}
