/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a command is about to change, written down first. The record cannot serve:
 * it lasts only while a program is attached, and names only the present
 * interfaces. The file is there from a change's start to its end, so one that the
 * holder of the turn finds is of a command that was killed.
 */
#pragma once

#include "state/instance.h"

enum intent {
	INTENT_NONE,
	INTENT_LOAD,
	INTENT_UNLOAD,
};

/* What the last command that did not finish was doing. */
enum intent ledger_intent(void);
/* Adds that command's changes to those of `instance`, which need not be loaded. */
int ledger_recall(struct instance *instance);

/* A full /run does not stop a change: it only cannot be killed safely then. */
void ledger_begin(enum intent intent, const struct roster *roster);
/* These do nothing outside a change. */
void ledger_note_device(uint32_t ifindex, uint8_t changes);
void ledger_note_sysctl(const struct xnat_sysctl *saved);
/* Unless all is `settled`, the file stays for the next command. */
void ledger_end(bool settled);
