/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether netfilter is there, and in use. Nothing here makes the kernel load it. */
#pragma once

#include "util/util.h"

bool nftables_is_loaded(void);
/* Whether iptables-legacy has that table, or any if `name` is NULL. */
bool has_legacy_table(const char *name);
/* Whether this namespace has a table of any kind, or tracks connections. */
bool netfilter_is_in_use(void);

/* Both are 0 if the kernel has no conntrack. */
uint32_t conntrack_count(void);
uint32_t conntrack_max(void);
/* The seconds for which it keeps an idle, established connection. */
uint32_t conntrack_timeout(bool tcp);

/* It changes with the ruleset, and is 0 while nftables is not loaded. */
uint32_t nftables_generation(void);
