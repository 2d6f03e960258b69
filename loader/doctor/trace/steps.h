/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of a trace, and the state that they share. */
#pragma once

#include "config/connection.h"
#include "doctor/doctor.h"
#include "kernel/routes.h"

struct trace {
	struct doctor *doctor;
	struct connection connection; /* as the host sends it */
	struct sample sample; /* as the firewall sees it */
	struct route_answer back, onward;
	bool inbound; /* xnat has translated its destination */
	const char *step; /* the one in progress */
	bool ended;
};

/* A step ends with one of these. A stop is a fault too, and ends the trace. */
#define PASSES(trace, ...) \
	trace_add(trace, STEP_PASSES, FORMAT((trace)->doctor, __VA_ARGS__))
#define UNSURE(trace, ...) \
	trace_add(trace, STEP_UNKNOWN, FORMAT((trace)->doctor, __VA_ARGS__))
#define STOPS(trace, name, ...) \
	trace_stop(trace, (struct finding){ .id = (name), __VA_ARGS__ })

static inline int trace_add(struct trace *trace, enum step_result result,
			    const char *message)
{
	struct findings *findings = &trace->doctor->findings;

	findings->out_of_memory |= !VECTOR_PUSH(
		findings->steps, (struct step){ trace->step, result, message });
	return 0;
}

static inline int trace_stop(struct trace *trace, struct finding finding)
{
	trace->ended = true;
	findings_add(&trace->doctor->findings, finding);
	return trace_add(trace, STEP_STOPS, finding.message);
}

/* What the port forwards and mappings make of its destination, and of its source. */
int trace_find_targets(const struct trace *trace, struct xnat_target *inside,
		       struct xnat_target *outside);
bool trace_is_exempt(const struct trace *trace, __be32 inside, __be32 remote);

/* In order. An error is a failure to look, and has been reported. */
int trace_source(struct trace *trace);
int trace_forward(struct trace *trace);
int trace_route(struct trace *trace);
int trace_neighbours(struct trace *trace);
int trace_firewall(struct trace *trace);
int trace_nat(struct trace *trace);
