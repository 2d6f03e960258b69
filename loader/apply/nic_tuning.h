/* SPDX-License-Identifier: GPL-2.0-only */
/* Applying the settings poll and dispatch to the NICs. */
#pragma once

#include "state/instance.h"

/*
 * A veth has NAPI only while native XDP is attached, and its `threaded` flag
 * cannot change without NAPI. So release before XDP changes, and claim after.
 * One NIC's failure does not stop the others.
 */
int nics_release(struct instance *instance, const struct network *net);
int nics_claim(struct instance *instance, const struct network *net);

/* Fails if a name in `poll` leads to no NIC that can be polled. */
int nics_check_poll(const struct instance *instance, const struct network *net);

/* Undoes those of an attachment's `changes` that were made here. */
int nic_restore(const struct device *dev, uint8_t changes);
