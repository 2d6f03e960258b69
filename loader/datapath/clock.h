/* SPDX-License-Identifier: GPL-2.0-only */
/* The datapath's times, which are in jiffies. */
#pragma once

#include <time.h>

#include "config/settings.h"

#define NS_PER_MS 1000000L
#define NS_PER_SECOND 1000000000L

uint32_t jiffies_per_second(void);
/* Only a BPF program can read it. */
int clock_jiffies(uint32_t *jiffies);
/* Whole seconds since boot. */
uint32_t clock_seconds(void);
/* It wraps, so only differences mean anything. */
uint32_t clock_milliseconds(void);
uint64_t clock_nanoseconds(clockid_t clock);

/* For xnat_config, while netfilter has no rules. */
uint32_t conntrack_interval(void);
/* Fills the times in `config`. */
void config_set_times(struct xnat_config *config,
		      const struct settings *settings);

/* Sleeps until the slots of flows that were just reclaimed can be used. */
void wait_grace_period(void);

/* The time that rules expire by, from seconds since boot. */
uint32_t rule_ticks(uint32_t seconds);
