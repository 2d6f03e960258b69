/* SPDX-License-Identifier: GPL-2.0-only */
/* How many flows this machine can hold. */
#pragma once

#include "config/settings.h"

/* In bytes. */
uint64_t total_memory(void);
/* The default size of the table on this machine. */
uint32_t affordable_flows(void);
/* The table size that the settings mean on this machine. */
uint32_t max_flows_for(const struct settings *settings);
int check_table_memory(uint32_t max_flows);
