/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fragments that ingress feeds in again. A test run really does clone them
 * onto the link, where no program is attached, so a socket picks them up.
 */
#pragma once

#include "packet.h"

/* Says why, if the kernel refuses. */
bool replay_listen(void);
/* Takes the next frame, if one comes within `ms`. */
bool replay_take(struct frame *frame, int ms);
void replay_forget(void);
