/* SPDX-License-Identifier: GPL-2.0-only */
/* cmocka, after the headers that it takes for granted. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "util/util.h"

#include <cmocka.h>

/* For setup calls that return a negative errno. */
#define must(call) assert_return_code(call, errno)
