/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of an instance's interfaces stands for one that a file names. */
#pragma once

#include "snapshot/record.h"
#include "state/instance.h"

/*
 * Fills `ifindexes`, one for each of the head's interfaces: with 0 if nothing
 * stands for it, and with XNAT_NO_IFINDEX if that is yet to come.
 */
void saved_interfaces_match(const struct instance *instance,
			    const struct saved_head *head, uint32_t *ifindexes);
