// SPDX-License-Identifier: GPL-2.0-only
#include "util/version.h"

const char xnat_version[] = XNAT_VERSION;
