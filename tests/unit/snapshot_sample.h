/* SPDX-License-Identifier: GPL-2.0-only */
/* version-1.flows, which must never change, and what it holds. */
#pragma once

#include "snapshot/record.h"

enum sample {
	SAMPLE_TCP,
	SAMPLE_FORWARD,
	SAMPLE_HAIRPIN,
	SAMPLE_PING,
	SAMPLE_GRE,
	SAMPLE_IPV6,
	SAMPLE_FLOWS,
};

#define SAMPLE_SIZE 579

extern const uint8_t sample_bytes[SAMPLE_SIZE];
extern const struct saved_head sample_head;

struct saved_flow sample_flow(enum sample which);
