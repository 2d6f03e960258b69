// SPDX-License-Identifier: GPL-2.0-only
/* Taking the steps in the order in which a packet would. */
#include "doctor/trace/trace.h"

#include "doctor/trace/steps.h"

static const struct {
	const char *name;
	int (*take)(struct trace *trace);
} steps[] = {
	{ "source", trace_source },	{ "forward", trace_forward },
	{ "route", trace_route },	{ "neighbour", trace_neighbours },
	{ "firewall", trace_firewall }, { "nat", trace_nat },
};

static const char *describe(struct doctor *doctor,
			    const struct connection *connection)
{
	struct word to = address_word(connection->to);

	if (connection->port)
		word_add(&to, ":%u", connection->port);
	return FORMAT(doctor, "%s from %s to %s",
		      protocol_word(connection->protocol).text,
		      address_word(connection->host).text, to.text);
}

int doctor_trace(struct doctor *doctor, const struct connection *connection)
{
	struct trace trace = { .doctor = doctor, .connection = *connection };
	int error = 0;

	trace.connection.to = connection->to ?: SAMPLE_REMOTE.addr;
	trace.sample = (struct sample){
		.source = prefix_of(connection->host, 32),
		.destination = prefix_of(trace.connection.to, 32),
		.protocol = connection->protocol,
		.port = connection->port,
		.mark_mask = doctor->env.settings->mark,
	};
	doctor->findings.connection = describe(doctor, &trace.connection);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && !error && !trace.ended;
	     i++) {
		trace.step = steps[i].name;
		error = steps[i].take(&trace);
	}
	return error;
}
