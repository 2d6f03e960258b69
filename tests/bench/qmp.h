/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks QEMU how many instructions its guest has run. Failures are fatal. */
#ifndef BENCH_QMP_H
#define BENCH_QMP_H

#include <stdio.h>
#include <linux/types.h>

FILE *qmp_connect(const char *path);
__u64 qmp_instructions(FILE *qmp);
/* Runs a command of the human monitor, one that is silent when it succeeds. */
void qmp_monitor(FILE *qmp, const char *line);

#endif
