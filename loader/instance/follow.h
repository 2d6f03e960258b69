/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "instance/instance.h"

/*
 * Brings the instance up to date with the network: attaches to interfaces that
 * were made anew, and publishes addresses. The caller has the turn.
 */
int follow_network(struct instance *instance);
