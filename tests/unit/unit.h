/* SPDX-License-Identifier: GPL-2.0-only */
/* The loader's logic, tested with no privilege. TEST(name) { } adds a test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "config/schema.h"

#include <cmocka.h>

void test_add(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                \
	static void name(void **state);                           \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		test_add(#name, name);                            \
	}                                                         \
	static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part) \
	check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file,
		    int line);

/* Takes what is written to stderr in between; valid until the next time. */
void capture_start(void);
const char *capture_end(void);

/* The defaults, changed by a config file's text; valid until the next call. */
const struct settings *parsed(const char *text);
void assert_text_refused(const char *text, int line, const char *reason);
void assert_bytes_refused(const char *text, size_t size, int line,
			  const char *reason);

/* `name = value` prints as `printed`, a line for each of its words. */
void assert_prints(const char *name, const char *value, const char *printed);
/* The refusal names the setting and the reason, and changes nothing. */
void assert_value_refused(const char *name, const char *value,
			  const char *reason);
/* The setting takes `max` entries, each a number between two texts. */
void assert_limit(const char *name, const char *before, const char *after,
		  uint32_t max);

/* A file that holds `text`, until the next call. Returns its path. */
const char *file_with(const char *text);

/* The settings as a config file; valid until the next call. */
const char *text_of(const struct settings *settings);
