/* SPDX-License-Identifier: GPL-2.0-only */
/* What the checks look at. None of them changes anything. */
#pragma once

#include "doctor/environment.h"
#include "doctor/findings.h"
#include "state/summary.h"

/* Flags that follow override the running settings. */
#define RELOAD "xnat showconf | xnat load -c -"

struct exam {
	struct instance
		*instance; /* with the default settings, if not loaded */
	struct summary summary; /* empty, if not loaded */
	struct site site;
	/* Those that exist. If xnat is not loaded, they are guessed. */
	VECTOR(const struct device *) lans, wans;
	bool swapped; /* so what follows from the roles is not worth saying */
	struct findings findings;
};

#define FIND(exam, level, name, ...)                                           \
	findings_add(&(exam)->findings, (struct finding){ .severity = (level), \
							  .id = (name),        \
							  __VA_ARGS__ })
#define SAY(exam, ...) findings_text(&(exam)->findings, __VA_ARGS__)
#define QUOTE(exam, text) findings_quote(&(exam)->findings, text)

static inline enum severity fault_if(bool condition)
{
	return condition ? SEVERITY_FAULT : SEVERITY_NOTE;
}

/* In the order in which they run. */
void examine_programs(struct exam *exam);
void examine_links(struct exam *exam);
void examine_routing(struct exam *exam);
int examine_firewall(struct exam *exam);
int examine_traffic(struct exam *exam);
void examine_speed(struct exam *exam);

/* Parts of examine_firewall. */
void examine_inbound(struct exam *exam);
int examine_outbound(struct exam *exam);

/* Appends the LANs but `wan`, as words for a shell. */
const char *exam_list_lans(struct exam *exam, const char *text,
			   const struct device *wan);
