/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "util/util.h"

/*
 * Removes the instance, and whatever a command that was killed has left. Sets
 * `*found` if there was either. The caller has the turn, by `lock_fd`.
 */
int apply_unload(int lock_fd, bool *found);
