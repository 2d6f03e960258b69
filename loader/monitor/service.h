/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The process of `xnat run`, as its supervisor sees it. It re-executes the
 * binary for each new instance, which frees memory and picks up a newer
 * release. Its state passes in the environment, so those names must never
 * change.
 */
#pragma once

#include "util/util.h"

/* Keeps the command line for later images. */
int service_begin(int lock_fd);
/* Becomes `xnat monitor`, with the locks kept. Returns only on failure. */
int service_execute(void);

/* Whether this image was started by that. */
bool service_is_inherited(void);
int service_resume(int *lock_fd, int *signal_fd);
/* Tells systemd, the first time. */
void service_notify_ready(void);
/* Returns the next of SIGHUP, SIGINT and SIGTERM that has come, or 0. */
int service_next_signal(int signal_fd);
/* Runs `xnat load` with the same command line, and waits for it. */
void service_reload(void);
