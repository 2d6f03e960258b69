// SPDX-License-Identifier: GPL-2.0-only
/* Printing diagnostics to stderr or syslog. */
#include "util/report.h"

#include <ctype.h>

#include <bpf/libbpf.h>
#include <xdp/libxdp.h>

static bool to_syslog;

/* A message quotes the user's text, and must stay one line all the same. */
void report(int priority, const char *format, ...)
{
	va_list arguments;
	char line[512];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	if (to_syslog) {
		syslog(priority, "%s", line);
		return;
	}
	fflush(stdout);
	fprintf(stderr, "xnat: %s%s\n",
		priority == LOG_WARNING ? "warning: " : "", line);
}

PRINTF(2, 0)
static int print_libbpf(enum libbpf_print_level level, const char *format,
			va_list arguments)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

PRINTF(2, 0)
static int print_libxdp(enum libxdp_print_level level, const char *format,
			va_list arguments)
{
	return level == LIBXDP_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

void report_set_verbose(bool verbose)
{
	libbpf_set_print(verbose ? print_libbpf : NULL);
	libxdp_set_print(verbose ? print_libxdp : NULL);
}

void report_to_syslog(void)
{
	openlog("xnat", LOG_PID, LOG_DAEMON);
	to_syslog = true;
}
