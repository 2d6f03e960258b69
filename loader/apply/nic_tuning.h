/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings poll and dispatch, which act on the NICs beneath the links. */
#pragma once

#include "state/instance.h"

/*
 * A veth has NAPI only while native XDP is attached, and its switch is stuck
 * without. So what is no longer wanted is released before XDP changes, and the
 * rest is claimed after. A NIC that fails does not hold up the others.
 */
int nics_release(struct instance *instance, const struct network *net);
int nics_claim(struct instance *instance, const struct network *net);

/* Refuses a name in `poll` that has come to nothing. */
int nics_check_poll(const struct instance *instance, const struct network *net);

/* Undoes those of an attachment's `changes` that were made here. */
int nic_restore(const struct device *dev, uint8_t changes);
