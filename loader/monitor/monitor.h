/* SPDX-License-Identifier: GPL-2.0-only */
/* The process that follows addresses and links. Packets never wait for it. */
#pragma once

/*
 * These are for the holder of the turn; `lock_fd` is its lock. They leave `xnat
 * run` alone, which notices a change by itself.
 */
void monitor_stop(int lock_fd);
void monitor_renew(int lock_fd);

/* The monitor itself. It returns when xnat is unloaded. */
int monitor_run(void);
