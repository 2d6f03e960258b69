/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pins under /sys/fs/bpf/xnat, for other tools' convenience. xnat itself never
 * needs them, so without a bpffs these do nothing.
 */
#pragma once

#include "datapath/maps.h"

void pins_add(const struct maps *maps);
void pins_remove(const struct maps *maps);
