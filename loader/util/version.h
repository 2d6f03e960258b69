/* SPDX-License-Identifier: GPL-2.0-only */
/* The version of this build. */
#pragma once

extern const char xnat_version[];
