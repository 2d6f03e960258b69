/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "config/command.h"

/* What `load` and `run` share. The caller has the turn, by `lock_fd`. */
int load_and_announce(const struct command *command, int lock_fd);
