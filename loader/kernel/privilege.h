/* SPDX-License-Identifier: GPL-2.0-only */
/* The capabilities that xnat needs. */
#pragma once

/* Fails, with the remedy, unless this process may manage BPF and the network. */
int privilege_check(void);
/* Gives up for good what the monitor does not need. Returns an unreported errno. */
int privilege_drop(void);
