/* SPDX-License-Identifier: GPL-2.0-only */
/* The output of `status` and `load`. */
#pragma once

#include "output/json.h"
#include "state/summary.h"

/* Fits a terminal of 80 by 24, and says what that left out. */
void summary_print(const struct summary *summary);
struct json_object *summary_json(const struct summary *summary);
