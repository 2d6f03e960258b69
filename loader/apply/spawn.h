/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting and stopping the monitor process. */
#pragma once

/*
 * The caller holds the lock, as `lock_fd`. Both leave `xnat run` alone, which
 * notices a change by itself.
 */
void monitor_stop(int lock_fd);
void monitor_restart(int lock_fd);
