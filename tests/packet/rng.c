// SPDX-License-Identifier: GPL-2.0-only
/* A seeded random number generator. */
#include "rng.h"

#include <time.h>

/* Enough for any seed to reach what a test must be seen to reach. */
#define MIN_STEPS 500

static uint64_t generator;

uint32_t rng_below(uint32_t limit)
{
	generator = generator * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((generator >> 32) * limit >> 32);
}

bool one_in(uint32_t chances)
{
	return !rng_below(chances);
}

static uint32_t setting(const char *name, uint32_t otherwise)
{
	const char *text = getenv(name);
	unsigned long long value;
	char *rest;

	if (!text)
		return otherwise;
	value = strtoull(text, &rest, 10);
	if (rest == text || *rest || value > UINT32_MAX)
		fail_msg("%s: '%s' is not a 32-bit number", name, text);
	return (uint32_t)value;
}

static uint32_t seed(void)
{
	static uint32_t fresh;

	if (!fresh)
		fresh = (uint32_t)time(NULL) ^ (uint32_t)getpid() << 16;
	return setting("XNAT_TEST_SEED", fresh);
}

uint32_t rng_start(uint32_t default_steps)
{
	const uint32_t steps = setting("XNAT_TEST_STEPS", default_steps);

	print_message("XNAT_TEST_SEED=%u XNAT_TEST_STEPS=%u\n", seed(), steps);
	assert_in_range(steps, MIN_STEPS, UINT32_MAX);
	generator = seed();
	return steps;
}
