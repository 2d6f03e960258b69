/* SPDX-License-Identifier: GPL-2.0-only */
/* Breaking a frame at random. */
#pragma once

#include "packet.h"

/* Leaves the Ethernet header, and an IP header's bytes after it, as a test run needs. */
void mutate(struct frame *frame);
