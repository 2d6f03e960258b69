/* SPDX-License-Identifier: GPL-2.0-only */
/* What the libFuzzer targets share. */
#pragma once

#include "util/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *claim, const char *detail)
{
	if (holds)
		return;
	fprintf(stderr, "it is not so that %s:\n%s\n", claim, detail);
	abort();
}
