// SPDX-License-Identifier: GPL-2.0-only
/* Collecting findings, and the strings that they point to. */
#include "doctor/findings.h"

#include "config/words.h"

#include <ctype.h>
#include <stdarg.h>

void findings_add(struct findings *findings, struct finding finding)
{
	findings->faults += finding.severity == SEVERITY_FAULT;
	findings->out_of_memory |= !VECTOR_PUSH(findings->list, finding);
}

void findings_free(struct findings *findings)
{
	for_each_item(text, findings->texts)
		free(*text);
	VECTOR_FREE(findings->texts);
	VECTOR_FREE(findings->steps);
	VECTOR_FREE(findings->list);
}

const char *findings_text(struct findings *findings, const char *format, ...)
{
	char **kept = VECTOR_ADD(findings->texts);
	va_list arguments;

	va_start(arguments, format);
	if (kept && vasprintf(kept, format, arguments) < 0)
		*kept = NULL;
	va_end(arguments);
	findings->out_of_memory |= !kept || !*kept;
	return kept && *kept ? *kept : "";
}

static bool is_plain(const char *text)
{
	while (isalnum((unsigned char)*text) ||
	       (*text && strchr("._-/", *text)))
		text++;
	return !*text;
}

const char *findings_quote(struct findings *findings, const char *text)
{
	const char *done = "";

	if (is_plain(text))
		return text;
	for (const char *quote; (quote = strchr(text, '\'')); text = quote + 1)
		done = findings_text(findings, "%s%.*s'\\''", done,
				     (int)(quote - text), text);
	return findings_text(findings, "'%s%s'", done, text);
}

const char *findings_list_services(struct findings *findings,
				   const struct services *services)
{
	const char *text = "";

	for_each_item(service, services->list)
		text = findings_text(
			findings, "%s%s%s:%s", text, *text ? "," : "",
			protocol_word(service->protocol).text,
			ports_word(service->first, service->last).text);
	return text;
}
