// SPDX-License-Identifier: GPL-2.0-only
/* xnat top: shows the busiest hosts and flows. */
#include "cmd/verbs.h"
#include "datapath/clock.h"
#include "output/flow.h"
#include "output/terminal.h"
#include "state/activity.h"
#include "util/report.h"

#define USUAL_INTERVAL_MS 2000
#define FIRST_INTERVAL_MS 1000
/* Sleep this many times as long as a sample took, to spare a slow machine. */
#define REST_PER_WORK 3
/* The rows of the screen that list neither hosts nor flows. */
#define OTHER_ROWS 9
#define UNSEEN_ROWS (OTHER_ROWS + 30)

struct top {
	const struct command *command;
	struct instance *instance;
	struct terminal terminal;
	struct baseline baseline;
	struct activity activity;
	uint32_t worked_ms;
};

static void top_close(struct top *top)
{
	terminal_close(&top->terminal);
	free_instance(&top->instance);
	VECTOR_FREE(top->baseline.slots);
	hosts_free(&top->activity.hosts);
}

static size_t list_rows(uint32_t screen_rows)
{
	return screen_rows > OTHER_ROWS ? screen_rows - OTHER_ROWS : 0;
}

static size_t hosts_shown(const struct activity *activity, uint32_t screen_rows)
{
	return MIN(activity->hosts.list.count, list_rows(screen_rows) / 3);
}

static size_t flows_shown(const struct activity *activity, uint32_t screen_rows)
{
	return MIN(activity->flow_count,
		   list_rows(screen_rows) - hosts_shown(activity, screen_rows));
}

static struct word bit_rate(const struct activity *activity, uint64_t bytes)
{
	return rounded_word(activity_rate(activity, 8 * bytes));
}

static void draw_totals(struct top *top)
{
	const struct activity *activity = &top->activity;
	const struct xnat_table *table = &activity->table;
	struct word names = {}, packets = {}, bits = {};

	if (top->instance->settings.stateless)
		terminal_line(&top->terminal, "stateless routing: no flows");
	else
		terminal_line(
			&top->terminal,
			"%u of %u flows (%u%%), %ju new a second%s",
			table->used, table->max_flows,
			(unsigned int)(UINT64_C(100) * table->used /
				       (table->max_flows ?: 1)),
			(uintmax_t)activity_rate(activity, activity->opened),
			top->terminal.has_keys ? "; q quits" : "");
	for (int group = 0; group < XNAT_GROUP_PASSED; group++) {
		const struct xnat_count *count = &activity->group[group];
		const struct word rates[] = {
			rounded_word(activity_rate(activity, count->packets)),
			bit_rate(activity, count->bytes),
		};

		word_add(&names, "%9s", group_names[group]);
		word_add(&packets, "%9s", rates[0].text);
		word_add(&bits, "%9s", rates[1].text);
	}
	terminal_line(&top->terminal, "         %s", names.text);
	terminal_line(&top->terminal, "packets/s%s", packets.text);
	terminal_line(&top->terminal, "bits/s   %s", bits.text);
}

static void draw_hosts(struct top *top, size_t count)
{
	const struct activity *activity = &top->activity;

	terminal_line(&top->terminal, "%s", "");
	terminal_line(&top->terminal, "out b/s  in b/s   flows host");
	for (size_t i = 0; i < count; i++) {
		const struct host *host = activity->hosts.list.items[i];
		const struct word cell[] = {
			bit_rate(activity, host->total.sent.bytes),
			bit_rate(activity, host->total.received.bytes),
			host_word(&host->addr),
		};

		terminal_line(&top->terminal, "%7s %7s %7u %s", cell[0].text,
			      cell[1].text, host->live, cell[2].text);
	}
}

#define FLOW_ROW "%7s %7s %-7s %-5s %-21s %s"

static void draw_flows(struct top *top, size_t count)
{
	const struct activity *activity = &top->activity;

	terminal_line(&top->terminal, "%s", "");
	terminal_line(&top->terminal, FLOW_ROW, "out b/s", "in b/s", "carrier",
		      "proto", "inside", "remote");
	for (size_t i = 0; i < count; i++) {
		const struct busy_flow *busy = &activity->flows[i];
		const struct flow_words words =
			flow_words(&busy->flow, &busy->addresses);
		const struct word out =
			bit_rate(activity, busy->bytes[XNAT_INSIDE]);
		const struct word in =
			bit_rate(activity, busy->bytes[XNAT_OUTSIDE]);
		const bool two_lines = busy->flow.key[XNAT_INSIDE].ipv6;

		terminal_line(&top->terminal, FLOW_ROW, out.text, in.text,
			      flow_carrier(top->instance, &busy->flow),
			      words.protocol.text, words.inside.text,
			      two_lines ? "" : words.remote.text);
		if (two_lines)
			terminal_line(&top->terminal, "%29s %s", "to",
				      words.remote.text);
	}
}

static void print_as_text(struct top *top)
{
	uint32_t rows;

	terminal_begin(&top->terminal);
	rows = top->terminal.screen.rows ?: UNSEEN_ROWS;
	draw_totals(top);
	if (!top->instance->settings.stateless) {
		draw_hosts(top, hosts_shown(&top->activity, rows));
		draw_flows(top, flows_shown(&top->activity, rows));
	}
	terminal_end(&top->terminal);
}

static void put_lists(struct json_object *root, const struct top *top)
{
	const struct activity *activity = &top->activity;
	struct json_object *list = put_array(root, "busiest_hosts");

	for (size_t i = 0; i < hosts_shown(activity, UNSEEN_ROWS); i++) {
		const struct host *host = activity->hosts.list.items[i];
		const struct word address = host_word(&host->addr);
		struct json_object *object = append_object(list);

		put_text(object, "address", address.text);
		put_number(object, "flows", host->live);
		put_number(object, "sent_bytes", host->total.sent.bytes);
		put_number(object, "received_bytes",
			   host->total.received.bytes);
	}
	list = put_array(root, "busiest_flows");
	for (size_t i = 0; i < flows_shown(activity, UNSEEN_ROWS); i++) {
		const struct busy_flow *busy = &activity->flows[i];
		struct json_object *object = append_object(list);

		put_flow(object, &busy->flow, &busy->addresses);
		put_text(object, "carrier",
			 flow_carrier(top->instance, &busy->flow));
		put_number(object, "out_bytes", busy->bytes[XNAT_INSIDE]);
		put_number(object, "in_bytes", busy->bytes[XNAT_OUTSIDE]);
	}
}

static void print_as_json(struct top *top)
{
	const struct activity *activity = &top->activity;
	struct json_object *root = json_object_new_object(), *flows;

	put_number(root, "interval_ms", activity->milliseconds);
	for (int group = 0; group < XNAT_GROUP_PASSED; group++)
		put_count(root, group_names[group], &activity->group[group]);
	flows = put_object(root, "flows");
	put_number(flows, "used", activity->table.used);
	put_number(flows, "max", activity->table.max_flows);
	put_number(flows, "opened", activity->opened);
	put_lists(root, top);
	print_json(root, "\n");
}

static int sample(struct top *top)
{
	const uint32_t began = clock_milliseconds();
	const int error = activity_sample(&top->activity, &top->baseline,
					  top->instance, &top->command->filter);

	top->worked_ms = clock_milliseconds() - began;
	return error;
}

/* Takes over the instance, and the sample that the next view starts from. */
static int start(struct top *top, struct instance **instance)
{
	free_instance(&top->instance);
	top->instance = *instance;
	*instance = NULL;
	VECTOR_FREE(top->baseline.slots);
	return sample(top);
}

static bool was_replaced(struct instance *instance)
{
	const uint32_t generation = instance->record.generation;

	return instance_read_record(instance) ||
	       instance->record.generation != generation;
}

static uint32_t rest_ms(const struct top *top, bool first)
{
	const uint32_t usual = first ? FIRST_INTERVAL_MS : USUAL_INTERVAL_MS;
	const uint32_t wanted =
		top->command->interval ? 1000 * top->command->interval : usual;

	return wanted > (REST_PER_WORK + 1) * top->worked_ms
		       ? wanted - top->worked_ms
		       : REST_PER_WORK * top->worked_ms;
}

/*
 * After a load, the view still comes from the maps that its baseline came from. To
 * start it again would show nothing for as long as loads keep coming.
 */
static int show_view(struct top *top)
{
	struct instance *next AUTO_INSTANCE = NULL;
	int error =
		was_replaced(top->instance) ? instance_require(&next, NULL) : 0;

	error = error ?: sample(top);
	if (error)
		return error;
	(top->command->json ? print_as_json : print_as_text)(top);
	if (fflush(stdout))
		return fail_with(-errno, "cannot write the output");
	return next ? start(top, &next) : 0;
}

static int show_views(struct top *top, uint32_t count)
{
	int error = 0;

	for (uint32_t shown = 0; !error && (!count || shown < count); shown++) {
		if (!terminal_wait(&top->terminal, rest_ms(top, !shown)))
			break;
		error = show_view(top);
	}
	return error;
}

int verb_top(const struct command *command)
{
	struct top top CLEANUP(top_close) = { .command = command,
					      .terminal.signal_fd = -1 };
	struct instance *instance AUTO_INSTANCE = NULL;
	const bool watched = screen_size().rows && !command->json;
	const bool dumb = strcmp(getenv("TERM") ?: "", "dumb") == 0;

	return instance_require(&instance, NULL) ?: start(&top, &instance) ?: terminal_open(&top.terminal, watched && !dumb)
		       ?: show_views(&top, command->count ?: !watched && !command->interval);
}
