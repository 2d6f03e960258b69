// SPDX-License-Identifier: GPL-2.0-only
/* The only file that a new version number rebuilds. */
#include "util/version.h"

const char xnat_version[] = XNAT_VERSION;
