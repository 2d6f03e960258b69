/* SPDX-License-Identifier: GPL-2.0-only */
/* The faults and notes that the checks produce. */
#pragma once

#include "doctor/nftables/services.h"
#include "util/util.h"

enum severity {
	SEVERITY_FAULT,
	SEVERITY_NOTE,
};

struct finding {
	const char *id; /* kept in later releases */
	enum severity severity;
	const char *interface; /* that it is about, or NULL */
	const char *message;
	const char *remedy;
	const char *command; /* for a shell, complete; or NULL */
};

enum step_result {
	STEP_PASSES,
	STEP_UNKNOWN,
	STEP_STOPS,
};

/* One stage of a connection's way through the router. */
struct step {
	const char *name; /* kept in later releases */
	enum step_result result;
	const char *message;
};

struct findings {
	const char *connection; /* that the steps follow, or NULL */
	VECTOR(struct step) steps;
	VECTOR(struct finding) list;
	VECTOR(char *) texts;
	size_t faults;
	bool out_of_memory;
};

void findings_add(struct findings *findings, struct finding finding);
void findings_free(struct findings *findings);

/* These texts last as long as the findings. */
PRINTF(2, 3)
const char *findings_text(struct findings *findings, const char *format, ...);
/* As a setting lists them: tcp:21,udp:69. */
const char *findings_list_services(struct findings *findings,
				   const struct services *services);
/* As one word for a shell. */
const char *findings_quote(struct findings *findings, const char *text);
