/* SPDX-License-Identifier: GPL-2.0-only */
/* Removing the running instance. */
#pragma once

#include "util/util.h"

/*
 * Removes the instance, and whatever a killed command has left. Sets `*found`
 * if there was either. The caller holds the lock, as `lock_fd`.
 */
int apply_unload(int lock_fd, bool *found);
