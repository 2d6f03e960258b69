// SPDX-License-Identifier: GPL-2.0-only
/* xnat save: writes the live flows to a file. */
#include "cmd/verbs.h"
#include "datapath/clock.h"
#include "output/flow.h"
#include "state/downtime.h"
#include "snapshot/validate.h"
#include "snapshot/writer.h"
#include "state/instance.h"
#include "util/report.h"

struct saving {
	const struct instance *instance;
	struct snapshot_writer writer;
	struct saved_head head;
	uint16_t *numbers; /* in the head, by place in the interface list */
	uint32_t began; /* the head's time, in jiffies */
	uint32_t hz;
	uint32_t invalid;
};

static void saving_close(struct saving *saving)
{
	writer_close(&saving->writer);
	saved_head_free(&saving->head);
}

static int list_interfaces(struct saving *saving)
{
	const struct iflist *iflist = &saving->instance->iflist;
	struct saved_head *head = &saving->head;

	saving->numbers = calloc(iflist->count + 1, sizeof(*saving->numbers));
	if (!saving->numbers)
		return fail(-ENOMEM, "out of memory");
	for_each_link(link, saving->instance) {
		struct saved_interface *added = VECTOR_ADD(head->interfaces);

		if (!added)
			return fail(-ENOMEM, "out of memory");
		SET_TEXT(added->name, link->name);
		added->role = link->role;
		saving->numbers[link - iflist->items] =
			(uint16_t)head->interfaces.count;
	}
	return 0;
}

static uint32_t number_of(const struct saving *saving, uint32_t ifindex)
{
	const struct iflist *iflist = &saving->instance->iflist;
	const struct xnat_attachment *link = iflist_find(iflist, ifindex);

	if (link && link->role)
		return saving->numbers[link - iflist->items];
	return ifindex ? SAVED_GONE : 0;
}

/* A flow may have been seen since the walk began. */
static uint32_t idle_ms(const struct saving *saving,
			const struct table_entry *entry)
{
	const uint32_t idle = entry->idle;
	const uint32_t walked = entry->now - saving->began;
	const uint64_t before = idle > walked ? idle - walked : 0;
	const uint64_t ms = before * 1000 / saving->hz;

	return ms > UINT32_MAX ? UINT32_MAX : (uint32_t)ms;
}

static int save_flow(const struct table_entry *entry, void *ctx)
{
	struct saving *saving = ctx;
	struct saved_flow saved = { .flow = *entry->flow,
				    .addresses = entry->addresses,
				    .idle_ms = idle_ms(saving, entry) };

	/* The router's sockets and conntrack survive neither a reboot nor a failover. */
	if (saved.flow.kind == XNAT_LOCAL ||
	    saved.flow.origin == XNAT_NETFILTER)
		return 0;
	for (int side = 0; side < XNAT_SIDES; side++) {
		struct xnat_flow_end *end = &saved.flow.end[side];

		/* The firewall is dropping its packets. */
		if (saved.flow.recheck[side] == XNAT_RECHECK_SENT)
			end->ifindex = 0;
		end->ifindex = number_of(saving, end->ifindex);
		saved.counts[side] = table_count(entry, side);
	}
	/* One that changed as it was read must not get the whole file refused. */
	if (saved_flow_validate(&saved, &saving->head)) {
		saving->invalid++;
		return 0;
	}
	return saved_write_flow(&saving->writer.stream, &saved);
}

static int save_flows(struct saving *saving, const struct instance *instance)
{
	struct saved_stream *stream = &saving->writer.stream;
	int error;

	saving->instance = instance;
	saving->hz = jiffies_per_second();
	saving->head.filtering = instance->settings.filtering;
	saving->head.time_ms = wall_clock_ms();
	error = table_now(&instance->table, &saving->began)
			?: list_interfaces(saving)
			?: saved_write_head(stream, &saving->head)
			?: table_walk(&instance->table, save_flow, saving);
	free(saving->numbers);
	error = error ?: saved_write_end(stream);
	return error ?: writer_commit(&saving->writer);
}

int verb_save(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct saving saving CLEANUP(saving_close) = {};
	int error;

	if (command->json && strcmp(command->operands[0], "-") == 0)
		return fail(
			-EUSAGE,
			"the flows and the JSON cannot both go to standard output; give a file, or leave out -j");
	error = instance_require(&instance, NULL)
			    ?: writer_open(&saving.writer, command->operands[0])
			    ?: save_flows(&saving, instance);
	if (error)
		return error;
	if (saving.invalid)
		warn("flows not saved because they were changing or malformed: %u",
		     saving.invalid);
	if (saving.writer.stream.file != stdout)
		print_flow_count("saved", saving.writer.stream.flows,
				 command->json);
	return 0;
}
