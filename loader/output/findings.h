/* SPDX-License-Identifier: GPL-2.0-only */
/* The report of `doctor`. */
#pragma once

#include "doctor/findings.h"

void findings_print(const struct findings *findings);
void findings_print_json(const struct findings *findings);
