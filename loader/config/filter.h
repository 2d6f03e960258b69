/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing flows for `flows` and `flush`. */
#pragma once

#include "config/words.h"

/* A flow must match all three. Zeros match everything. */
struct filter {
	struct xnat_prefix host;
	struct port_range ports;
	uint8_t protocol;
};

/* The host and the port may be at any of the flow's endpoints. */
bool filter_picks(const struct xnat_flow *flow, const void *filter);
