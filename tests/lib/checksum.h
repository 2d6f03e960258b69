/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <linux/types.h>

/* RFC 1071's checksum, in host order. `sum` is what a pseudo-header adds. */
static inline __u16 checksum(const void *start, __u32 size, __u32 sum)
{
	const __u8 *bytes = start;

	for (__u32 i = 0; i < size; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}
