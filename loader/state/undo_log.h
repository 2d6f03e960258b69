/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The undo log: each change is written here before it is made. The instance's
 * record cannot serve, as it lasts only while a program is attached and names
 * only the present interfaces. The file exists only during a change, so one
 * that is found under the lock belongs to a command that was killed.
 */
#pragma once

#include "state/instance.h"

enum intent {
	INTENT_NONE,
	INTENT_LOAD,
	INTENT_UNLOAD,
};

/* What the last command that did not finish was doing. */
enum intent undo_log_intent(void);
/* Adds that command's changes to those of `instance`, which need not be loaded. */
int undo_log_merge(struct instance *instance);

/* A full /run does not stop a change, but a kill then cannot be undone. */
void undo_log_begin(enum intent intent, const struct iflist *iflist);
/* These do nothing outside a change. */
void undo_log_device(uint32_t ifindex, uint8_t changes);
void undo_log_sysctl(const struct xnat_sysctl *saved);
/* Unless all is `settled`, the file stays for the next command. */
void undo_log_end(bool settled);
