/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A row is a named story, told on an empty router once for each path and for
 * each protocol that it names:
 *
 *	ROW(data_is_carried, UDP | TCP)
 *	{
 *		flow_establish(flow);
 *		expect_out(flow, outward(flow), CARRIED);
 *	}
 *
 * `flow` is C1:40000 to S1:443 in that protocol, not yet opened.
 */
#pragma once

#include "ageing.h"
#include "flow.h"
#include "router.h"

enum {
	UDP = 1 << 0,
	TCP = 1 << 1,
	ECHO = 1 << 2,
	EACH_PROTOCOL = UDP | TCP | ECHO,
	/* With neither, the router translates. */
	NO_NAT = 1 << 3,
	STATELESS = 1 << 4,
};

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
