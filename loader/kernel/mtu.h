/* SPDX-License-Identifier: GPL-2.0-only */
/* Lowering an interface's MTU for a moment. */
#pragma once

#include "kernel/devices.h"

/*
 * Calls `action` while the MTU is Ethernet's usual one, and returns its result. It
 * then restores that MTU, and any that fell with it, such as a VLAN's.
 */
int with_standard_mtu(const struct device *dev,
		      int (*action)(const struct device *dev));
