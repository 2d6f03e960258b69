/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Reports why the kernel refused a BPF object, and returns `error`. */
int diagnose_load(int error);
