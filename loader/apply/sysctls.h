/* SPDX-License-Identifier: GPL-2.0-only */
/* The sysctls that `load` turns on, with their old values kept in the record. */
#pragma once

#include "state/instance.h"

/* Only the first network namespace has this one; elsewhere it does nothing. */
int switch_jit_on(struct xnat_instance *record);
int switch_forwarding_on(struct instance *instance,
			 const struct network *network);
/* The part of that which tunnels need, for those that come later. */
int switch_for_tunnels(struct instance *instance,
		       const struct network *network);
/* Puts back, newest first, all but the first `keep` values. */
void switches_restore(struct xnat_instance *record, uint32_t keep);
