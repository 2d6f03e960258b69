/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel's conntrack helpers, such as FTP's, need in order to work with xnat. */
#pragma once

#include "doctor/environment.h"

/* For `load`: prints what `doctor` would ask for. */
void warn_of_helpers(const struct instance *instance, struct environment *env);
