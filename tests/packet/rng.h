/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Seeded choices for the random tests. XNAT_TEST_SEED repeats a run, and
 * XNAT_TEST_STEPS sets its length.
 */
#pragma once

#include "test.h"

#define PICK(array) (array)[rng_below(ARRAY_SIZE(array))]

/* Seeds the generator, prints the seed, and returns how many steps to take. */
uint32_t rng_start(uint32_t default_steps);
uint32_t rng_below(uint32_t limit);
bool one_in(uint32_t chances);
