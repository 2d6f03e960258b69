/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "state/instance.h"

/*
 * Makes `next`, which has only its settings, the running instance, in place of
 * `old` if that is loaded. On failure everything is as it was. The caller has
 * the turn, by `lock_fd`.
 */
int apply_load(struct instance *next, struct instance *old, struct network *net,
	       int lock_fd);

/*
 * For the monitor: replaces the instance by the same, with at least this shape.
 * That also mends what a killed load has left.
 */
int apply_reload(struct instance **instance, const struct profile *min);
