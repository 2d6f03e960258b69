/* SPDX-License-Identifier: GPL-2.0-only */
/* The MTUs that routes set, which bpf_fib_lookup reports only if locked. */
#pragma once

#include "state/instance.h"

int publish_mtus(const struct instance *instance);
