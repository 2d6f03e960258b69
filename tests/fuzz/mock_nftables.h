/* SPDX-License-Identifier: GPL-2.0-only */
/* A mock of the kernel's nftables, for a program that is linked with MOCK_NFTABLES. */
#pragma once

#include <stddef.h>

/* Each later dump is answered with those of these netlink messages that fit it. */
void mock_nftables(const void *messages, size_t size);
