/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The few routes that xnat must know: IPv4's default routes, those that set an MTU,
 * and those within one that does. A process lists the kernel's routes once, and
 * again only after an event that concerns these.
 */
#pragma once

#include "kernel/routes.h"

int route_cache_walk(bool with_ipv6, route_visitor *visit, void *ctx);
/* That of the interface's best default route, in any table; or 0. */
__be32 route_cache_gateway(uint32_t ifindex);

/* Takes any event of rtnetlink. */
bool route_cache_is_outdated_by(struct nlmsghdr *event);
void route_cache_invalidate(void);
