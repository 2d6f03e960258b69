/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One file for each network namespace orders those who change the instance,
 * and tells who its monitor is. The kernel drops a dead process's locks.
 */
#pragma once

#include <sys/types.h>

#include "util.h"

/* The inode that names this network namespace, or 0. */
uintmax_t namespace_id(void);

/*
 * Checks privileges, waits for the turn, and returns the file's descriptor.
 * From then on an interrupt or a hangup cannot leave a change half made.
 */
int lock_for_change(void);
int lock_take_turn(int fd);
void lock_end_turn(int fd);
/* For the holder of the turn, when no instance is left. */
void lock_remove(void);

/* Opens the file, and marks this process as the monitor until it ends. */
int lock_as_monitor(void);
/* Returns 0 if no monitor runs, and -1 for one in another PID namespace. */
pid_t lock_monitor_pid(int fd);
/* For a process that does not hold the file open: closing it drops its locks. */
pid_t lock_peek_monitor_pid(void);
