/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "instance/instance.h"

/*
 * Ends the flows that the present settings, roles and addresses rule out.
 * `before` are the settings that these have just replaced, or NULL.
 */
int retire_flows(struct instance *instance, const struct settings *before);
