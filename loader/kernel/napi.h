/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where the kernel works on what a NIC receives: in a thread or not, and on
 * which CPUs. Only sysfs has these switches, and it shows the network namespace
 * of whoever mounted it.
 */
#pragma once

#include "kernel/network.h"

struct napi_state {
	bool threaded;
	bool has_rps; /* the kernel has it at all */
	bool steered; /* RPS is set on the first queue */
	bool multiqueue;
};

/*
 * These return a negative errno without a report: EXDEV if /sys does not show
 * this interface, and EOPNOTSUPP for threads where there is no NAPI.
 */
int napi_query(const struct device *dev, struct napi_state *napi);
int napi_set_threaded(const struct device *dev, bool on);
int napi_set_rps(const struct device *dev, bool on);

/* How many transmit queues the stack uses, or 0 if /sys does not show that. */
uint32_t napi_tx_queues(const struct device *dev);

/* The cause of such an errno, and its remedy. */
const char *napi_error_text(int error);

/* The first `cpus` CPUs, at least one, as sysfs takes them. The caller frees it. */
char *cpu_mask_text(uint32_t cpus);
