/* SPDX-License-Identifier: GPL-2.0-only */
/* A flow's entry in conntrack. These return libnl's codes. */
#pragma once

#include <xnat/table.h>

#include "kernel/conntrack.h"

/* Finds its entry, whoever translates the flow. */
struct conntrack_tuple entry_tuple(const struct xnat_flow *flow,
				   const struct xnat_addresses6 *addresses);

/*
 * Sees to it that conntrack takes the flow's packets for established ones, and translates
 * them only if `with_nat`. The mark of the present entry is kept. With no such entry, and
 * without `may_add`, it returns -NLE_OBJ_NOTFOUND.
 */
int entry_establish(struct nl_sock *socket, const struct xnat_flow *flow,
		    const struct xnat_addresses6 *addresses, uint32_t timeout,
		    bool with_nat, bool may_add);
