/* SPDX-License-Identifier: GPL-2.0-only */
/* The process that tracks addresses and links. Packets never wait for it. */
#pragma once

/* The monitor itself. It returns when xnat is unloaded. */
int monitor_run(void);
