// SPDX-License-Identifier: GPL-2.0-only
/* The record of who received what. */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>

#include "traffic.h"

static FILE *transcript;
static bool muted;

/* It appends whole lines, because the shell writes the steps to the same file. */
void transcript_open(const char *path)
{
	transcript = fopen(path, "a");
	if (!transcript)
		err(EXIT_BROKEN, "%s", path);
	setlinebuf(transcript);
}

void transcript_mute(bool mute)
{
	muted = mute;
}

void record(const char *format, ...)
{
	va_list arguments;

	if (muted)
		return;
	va_start(arguments, format);
	fputs("    ", transcript);
	vfprintf(transcript, format, arguments);
	fputc('\n', transcript);
	va_end(arguments);
}
