// SPDX-License-Identifier: GPL-2.0-only
/* Formatting the reason why text was refused. */
#include "config/problem.h"

bool refuse(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	problem->setting = NULL;
	return false;
}

bool problem_prefix(struct problem *problem, const char *name)
{
	const struct problem cause = *problem;

	refuse(problem, "%s: %s", name, cause.text);
	problem->setting = name;
	return false;
}
