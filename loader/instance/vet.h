/* SPDX-License-Identifier: GPL-2.0-only */
/* What `load` makes sure of before it changes anything, and warns of after. */
#pragma once

#include "instance/instance.h"

bool device_is_supported(const struct device *device);

int vet_interfaces(const struct settings *settings,
		   const struct network *network);
/* The default size of the table on this machine. */
uint32_t affordable_flows(void);
/* The table size that the settings mean on this machine. */
uint32_t max_flows_for(const struct settings *settings);
int vet_memory(uint32_t max_flows);

void warn_of_doubts(const struct instance *instance,
		    const struct network *network);
