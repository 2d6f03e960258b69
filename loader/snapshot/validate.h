/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking that a saved flow is self-consistent. */
#pragma once

#include "snapshot/record.h"

/* NULL for a flow that the datapath could have made; else the field at fault. */
const char *saved_flow_validate(const struct saved_flow *saved,
				const struct saved_head *head);
