/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting an instance, or replacing the running one. */
#pragma once

#include "state/instance.h"

/*
 * Makes `next`, which has only its settings, the running instance. It replaces
 * `old` if that is loaded. A failure changes nothing. The caller holds the
 * lock, as `lock_fd`.
 */
int apply_load(struct instance *next, struct instance *old, struct network *net,
	       int lock_fd);

/*
 * Puts the instance's rules in force, when nothing else in its settings has changed.
 * It loads no program. The caller holds the lock.
 */
int apply_rules(struct instance *instance);

/*
 * For the monitor: loads the same settings again, with at least this profile.
 * That also repairs what a killed load has left.
 */
int apply_reload(struct instance **instance, const struct profile *min);
