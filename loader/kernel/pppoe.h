/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel lists PPPoE sessions, but does not say which PPP interface uses
 * which. So one datagram is sent, and watched for as it leaves.
 */
#pragma once

#include "kernel/network.h"

/* Changes whenever the list of sessions does. 0 if there is none. */
uint32_t pppoe_digest(void);
bool pppoe_is_open(const struct xnat_session *session);
/* Sets `lower`, `peer` and `id`, if `ppp` sends plain IP over PPPoE. */
bool pppoe_probe(const struct device *ppp, struct xnat_session *session);
