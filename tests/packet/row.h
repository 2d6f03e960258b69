/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A row is a named test, run on an empty router once for each path and for
 * each protocol that it names:
 *
 *	ROW(data_is_carried, UDP | TCP)
 *	{
 *		flow_establish(flow);
 *		expect_out(flow, outward(flow), OFFLOADED);
 *	}
 *
 * `flow` is C1:40000 to S1:443 in that protocol, not yet opened. For other
 * settings, add a variant to the protocols: `UDP | WITH(POOL)`. A full
 * variant has a fourth path, by the XDP object for stacked links.
 */
#pragma once

#include "clock.h"
#include "flow.h"
#include "router.h"

enum {
	UDP = 1 << 0,
	TCP = 1 << 1,
	ECHO = 1 << 2,
	EACH_PROTOCOL = UDP | TCP | ECHO,
	GRE = 1 << 3,
	ESP = 1 << 4,
	PORTLESS = GRE | ESP,
	/* These need a full variant. */
	UDP6 = 1 << 5,
	TCP6 = 1 << 6,
	ECHO6 = 1 << 7,
	EACH_PROTOCOL6 = UDP6 | TCP6 | ECHO6,
	ENCAP_ONLY = 1 << 8, /* on that path alone */
};

/* A row that names no variant runs under VARIANT_NAT. */
#define VARIANT_SHIFT 10
#define WITH(variant) (VARIANT_##variant << VARIANT_SHIFT)
#define NO_NAT WITH(NO_NAT)
#define STATELESS WITH(STATELESS)
#define FULL WITH(FULL)
#define FULL_STATELESS WITH(FULL_STATELESS)

struct row {
	const char *name;
	void (*run)(struct flow *flow);
	uint32_t traits;
};

void row_add(const struct row *row);

#define ROW(name, traits)                                              \
	static void name(struct flow *flow);                           \
	__attribute__((constructor)) static void add_##name(void)      \
	{                                                              \
		static const struct row row = { #name, name, traits }; \
		row_add(&row);                                         \
	}                                                              \
	static void name(__attribute__((unused)) struct flow *flow)
