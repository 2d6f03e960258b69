/* SPDX-License-Identifier: GPL-2.0-only */
/* The loader's logic, tested with no privilege. TEST(name) { } adds a test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "config/settings.h"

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

/* The settings as a config file; valid until the next call. */
const char *text_of(const struct settings *settings);
