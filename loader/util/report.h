/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Diagnostics. A function that fails reports once, where the cause is known,
 * and returns a negative errno; its callers only pass that on.
 */
#pragma once

#include "util/util.h"
#include <syslog.h>

/* The one errno that means wrong usage, and exit status 2. */
#define EUSAGE EDOM

PRINTF(2, 3) void report(int priority, const char *format, ...);
#define report_error(...) report(LOG_ERR, __VA_ARGS__)
#define warn(...) report(LOG_WARNING, __VA_ARGS__)
#define inform(...) report(LOG_INFO, __VA_ARGS__)

/* Reports, and yields the negative errno `error`. */
#define fail(error, ...)                    \
	({                                  \
		const int error_ = (error); \
		report_error(__VA_ARGS__);  \
		error_ < 0 ? error_ : -EIO; \
	})

/* The same, with the errno's own words after the message. */
#define fail_with(error, format, ...)                                          \
	({                                                                     \
		const int cause_ = (error);                                    \
		fail(cause_, format ": %s", ##__VA_ARGS__, strerror(-cause_)); \
	})

/* Lets the libraries speak too, the verifier's log included. */
void report_set_verbose(bool verbose);
void report_to_syslog(void);
