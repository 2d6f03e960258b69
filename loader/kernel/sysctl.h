/* SPDX-License-Identifier: GPL-2.0-only */
/* Integer sysctls, named by their path under /proc/sys/net. */
#pragma once

#include "util/util.h"

#define SYSCTL_PATH_SIZE 60

/* These return a negative errno without a report. */
int sysctl_read(const char *path, int32_t *value);
int sysctl_write(const char *path, int32_t value);

/* `dev` may also be "all" or "default". */
void sysctl_ipv4_path(char path[SYSCTL_PATH_SIZE], const char *dev,
		      const char *name);
/* 0 if it cannot be read. */
int32_t sysctl_ipv4(const char *dev, const char *name);
