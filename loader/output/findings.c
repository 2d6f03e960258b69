// SPDX-License-Identifier: GPL-2.0-only
/* Printing the findings of `doctor`, as text or JSON. */
#include "output/findings.h"

#include "output/json.h"
#include "output/text.h"

/* The text shows only so many of one id: a thousand tunnels may share a fault. */
#define MAX_ALIKE 3
#define INDENT 4

static const char *const severity_names[] = { "fault", "note" };
static const char *const result_names[] = { "passes", "unknown", "stops" };

static void print_finding(const struct finding *finding)
{
	const struct paragraph prose = { INDENT, INDENT, false };
	const struct paragraph command = { 2 * INDENT, 3 * INDENT, true };

	printf("%s: %s\n", severity_names[finding->severity], finding->id);
	paragraph_print(stdout, prose, finding->message);
	paragraph_print(stdout, prose, finding->remedy);
	if (finding->command)
		paragraph_print(stdout, command, finding->command);
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
	return a->severity == b->severity && strcmp(a->id, b->id) == 0;
}

/* Prints all findings like `first`, unless an earlier one has done so. */
static void print_kind(const struct findings *findings,
		       const struct finding *first)
{
	size_t count = 0;

	for_each_item(finding, findings->list) {
		if (!are_alike(first, finding))
			continue;
		if (finding < first)
			return;
		if (count++ < MAX_ALIKE)
			print_finding(finding);
	}
	if (count > MAX_ALIKE)
		printf("%s: %s, %zu more not shown. To see all, run 'xnat doctor -j'.\n",
		       severity_names[first->severity], first->id,
		       count - MAX_ALIKE);
}

/* The step that stops the connection leaves its message to the fault. */
static void print_steps(const struct findings *findings)
{
	const struct paragraph prose = { INDENT, INDENT, false };

	printf("Following %s.\n", findings->connection);
	for_each_item(step, findings->steps) {
		printf("%s: %s\n", step->name, result_names[step->result]);
		if (step->result != STEP_STOPS)
			paragraph_print(stdout, prose, step->message);
	}
}

static void put_steps(struct json_object *root, const struct findings *findings)
{
	struct json_object *list = put_array(root, "steps");
	const char *stop = NULL;

	for_each_item(step, findings->steps) {
		struct json_object *object = append_object(list);

		put_text(object, "step", step->name);
		put_text(object, "result", result_names[step->result]);
		put_text(object, "message", step->message);
		if (step->result == STEP_STOPS)
			stop = step->name;
	}
	put_text(root, "stopped_at", stop);
}

/* Faults come last, where a console that does not scroll back still has them. */
void findings_print(const struct findings *findings)
{
	static const enum severity order[] = { SEVERITY_NOTE, SEVERITY_FAULT };
	const size_t faults = findings->faults;

	if (findings->connection)
		print_steps(findings);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		for_each_item(finding, findings->list)
			if (finding->severity == order[i])
				print_kind(findings, finding);
	if (faults)
		printf("%zu fault%s found.\n", faults, faults == 1 ? "" : "s");
	else
		puts("No faults found.");
}

void findings_print_json(const struct findings *findings)
{
	struct json_object *root = json_object_new_object(), *list;

	put_bool(root, "healthy", !findings->faults);
	list = put_array(root, "findings");
	for_each_item(finding, findings->list) {
		struct json_object *object = append_object(list);

		put_text(object, "id", finding->id);
		put_text(object, "severity", severity_names[finding->severity]);
		put_text(object, "interface", finding->interface);
		put_text(object, "message", finding->message);
		put_text(object, "remedy", finding->remedy);
		put_text(object, "command", finding->command);
	}
	if (findings->connection)
		put_steps(root, findings);
	print_json(root, "\n");
}
