/* SPDX-License-Identifier: GPL-2.0-only */
/* The sysctls that `load` turns on, with their old values kept in the record. */
#pragma once

#include "state/instance.h"

/* Only the first network namespace has this one; elsewhere it does nothing. */
int sysctls_enable_jit(struct xnat_instance *record);
int sysctls_enable_forwarding(struct instance *instance,
			      const struct network *net);
/* Only the sysctls that tunnels need, for tunnels that appear later. */
int sysctls_enable_for_tunnels(struct instance *instance,
			       const struct network *net);
/* Puts back, newest first, all but the first `keep` values. */
void sysctls_restore(struct xnat_instance *record, uint32_t keep);
/* Has a later unload leave forwarding as it is now. */
int sysctls_keep_forwarding(struct instance *instance);
