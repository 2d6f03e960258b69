/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings as the constants that a program is loaded with. */
#pragma once

#include "config/settings.h"

struct prog_config {
	struct xnat_features features;
	struct xnat_lists lists;
};

/* The caller adds `offload_tag`. */
void prog_config_make(struct prog_config *prog, const struct settings *settings,
		      uint32_t max_flows);
/* Clears what XDP does not read, so that a change there does not replace it. */
void prog_config_trim_for_xdp(struct prog_config *prog);
