/* SPDX-License-Identifier: GPL-2.0-only */
/* Talks to QEMU, and to its DP83816s, eth0 and eth1. Failures are fatal. */
#ifndef BENCH_QMP_H
#define BENCH_QMP_H

#include <stdio.h>
#include <linux/types.h>

FILE *qmp_connect(const char *path);
/* tests/dp83816/controls.c lists the counters and the settings. */
struct json_object *qmp_counters(FILE *qmp, const char *nic);
__u64 qmp_counter(FILE *qmp, const char *nic, const char *name);
/* All that the guest has run, whatever its NICs. */
__u64 qmp_instructions(FILE *qmp);
void qmp_set(FILE *qmp, const char *nic, const char *name, __u32 value);
/* Runs a command of the human monitor, one that is silent when it succeeds. */
void qmp_monitor(FILE *qmp, const char *line);

#endif
