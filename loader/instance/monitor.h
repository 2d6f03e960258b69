/* SPDX-License-Identifier: GPL-2.0-only */
/* The process that follows addresses and links. Packets never wait for it. */
#pragma once

/* These are for the holder of the turn; `lock_fd` is its lock. */
void monitor_stop(int lock_fd);
int monitor_start(void);

/* The monitor itself. It returns when its instance is gone or replaced. */
int monitor_run(void);
