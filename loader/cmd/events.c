// SPDX-License-Identifier: GPL-2.0-only
/* xnat events: prints flows as they open and close. */
#include <poll.h>
#include <time.h>

#include "cmd/verbs.h"
#include "datapath/clock.h"
#include "datapath/events.h"
#include "output/flow.h"
#include "util/report.h"

#define FIRST_LAYOUT_WITH_EVENTS 4
#define BUSY_REST_MS 5
#define IDLE_REST_MS 50
#define CHECK_MS 1000

static uint64_t wall_time(uint64_t monotonic)
{
	return monotonic + clock_nanoseconds(CLOCK_REALTIME) -
	       clock_nanoseconds(CLOCK_MONOTONIC);
}

static struct json_object *begin_json(uint64_t time, const char *name)
{
	struct json_object *object = json_object_new_object();

	put_number(object, "time_ms", time / NS_PER_MS);
	put_text(object, "event", name);
	return object;
}

static void begin_line(uint64_t time, const char *name)
{
	const time_t seconds = (time_t)(time / NS_PER_SECOND);
	struct tm utc;
	char text[32];

	strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&seconds, &utc));
	printf("%s %-5s ", text, name);
}

static const char *name_of(const struct xnat_event *event)
{
	return event->type == XNAT_OPENED ? "open" : "close";
}

static const char *reason_of(const struct xnat_event *event)
{
	return event->type == XNAT_ENDED ? "ended" : "expired";
}

static void print_as_json(const struct xnat_event *event)
{
	struct json_object *object =
		begin_json(wall_time(event->time), name_of(event));

	put_flow(object, &event->flow, &event->addresses);
	if (event->type != XNAT_OPENED) {
		put_text(object, "reason", reason_of(event));
		put_count(object, "out", &event->counts[XNAT_INSIDE]);
		put_count(object, "in", &event->counts[XNAT_OUTSIDE]);
	}
	print_json(object, "\n");
}

static void print_as_text(const struct xnat_event *event)
{
	const struct flow_words words =
		flow_words(&event->flow, &event->addresses);
	const struct xnat_count *counts = event->counts;

	begin_line(wall_time(event->time), name_of(event));
	printf("%s %s %s %s", words.protocol.text, words.inside.text,
	       words.outside.text, words.remote.text);
	if (event->type != XNAT_OPENED)
		printf(" %s packets=%ju/%ju bytes=%ju/%ju", reason_of(event),
		       (uintmax_t)counts[XNAT_INSIDE].packets,
		       (uintmax_t)counts[XNAT_OUTSIDE].packets,
		       (uintmax_t)counts[XNAT_INSIDE].bytes,
		       (uintmax_t)counts[XNAT_OUTSIDE].bytes);
	putchar('\n');
}

static void print_loss(uint64_t lost, bool json)
{
	const uint64_t now = clock_nanoseconds(CLOCK_REALTIME);
	struct json_object *object;

	if (!json) {
		begin_line(now, "lost");
		printf("%ju events, which came faster than they were read\n",
		       (uintmax_t)lost);
		return;
	}
	object = begin_json(now, "lost");
	put_number(object, "count", lost);
	print_json(object, "\n");
}

/* Returns whether there were any. */
static bool print_waiting(struct event_reader *reader,
			  const struct command *command)
{
	struct xnat_event event;
	bool any = false, more;

	do {
		uint64_t lost = 0;

		more = events_next(reader, &event, &lost);
		if (lost)
			print_loss(lost, command->json);
		if (more && filter_matches(&event.flow, &event.addresses,
					   &command->filter))
			(command->json ? print_as_json : print_as_text)(&event);
		any |= more;
	} while (more && !ferror(stdout));
	return any;
}

/*
 * Keeps only the maps that outlast a load. To hold the rest would keep a table
 * that has been replaced in memory.
 */
static int find_maps(struct maps *maps, struct xnat_instance *record)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	const int error = instance_require(&instance, NULL);

	if (error)
		return error;
	if (instance->maps.layout < FIRST_LAYOUT_WITH_EVENTS)
		return fail(
			-EPROTO,
			"the running xnat is older than this one and records no events; run 'xnat load' again");
	*record = instance->record;
	return maps_share(maps, &instance->maps, false);
}

/* Another command may keep an unloaded program alive, so check the record too. */
static int check_instance(const struct maps *maps, struct xnat_instance *known)
{
	struct maps present CLEANUP(maps_close);
	struct program_info program;
	struct xnat_instance record;
	int error;

	maps_init(&present);
	if (map_has_sizes(maps->fd[MAP_INSTANCE], 1, sizeof(uint32_t),
			  sizeof(record)) &&
	    !map_read(maps, MAP_INSTANCE, 0, &record) &&
	    record.generation == known->generation &&
	    !program_info_by_id(known->egress_id, &program))
		return 0;
	error = find_maps(&present, known);
	if (!error &&
	    map_id(present.fd[MAP_EVENTS]) != map_id(maps->fd[MAP_EVENTS]))
		return fail(
			-ESTALE,
			"xnat was unloaded and loaded again, so events were missed; run 'xnat events' again");
	return error;
}

/* Returns false once a pipe's reader is gone, even if there is nothing to print. */
static bool rest(int milliseconds)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, milliseconds) <= 0;
}

int verb_events(const struct command *command)
{
	struct maps maps CLEANUP(maps_close);
	struct event_reader reader CLEANUP(events_close) = {};
	struct xnat_instance record;
	uint32_t checked = clock_milliseconds();
	int error;

	maps_init(&maps);
	error = find_maps(&maps, &record) ?: events_open(&reader, &maps);
	while (!error) {
		const bool busy = print_waiting(&reader, command);

		if (fflush(stdout) || ferror(stdout))
			return fail_with(-errno, "cannot write the output");
		if (clock_milliseconds() - checked >= CHECK_MS) {
			checked = clock_milliseconds();
			error = check_instance(&maps, &record);
		}
		if (!rest(busy ? BUSY_REST_MS : IDLE_REST_MS))
			break;
	}
	return error;
}
