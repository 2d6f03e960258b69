/* SPDX-License-Identifier: GPL-2.0-only */
/* Big-endian fields, at a cursor that the caller has made room for. */
#pragma once

#include "util/util.h"

static inline void pack(uint8_t **at, uint64_t value, size_t size)
{
	for (size_t i = size; i--; value >>= 8)
		(*at)[i] = (uint8_t)value;
	*at += size;
}

static inline uint64_t unpack(const uint8_t **at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *(*at)++;
	return value;
}

static inline void pack_bytes(uint8_t **at, const void *bytes, size_t size)
{
	memcpy(*at, bytes, size);
	*at += size;
}

static inline void unpack_bytes(const uint8_t **at, void *bytes, size_t size)
{
	memcpy(bytes, *at, size);
	*at += size;
}

/*
 * A byte in the file is an index into a list of the datapath's values, which
 * are therefore free to change. What a list lacks becomes NO_CODE either way.
 */
#define NO_CODE 0xff
#define PACK_CODE(at, list, value) pack_code(at, list, sizeof(list), value)
#define UNPACK_CODE(at, list) unpack_code(at, list, sizeof(list))

static inline void pack_code(uint8_t **at, const uint8_t *list, size_t count,
			     uint8_t value)
{
	const uint8_t *found = memchr(list, value, count);

	pack(at, found ? (uint64_t)(found - list) : NO_CODE, 1);
}

static inline uint8_t unpack_code(const uint8_t **at, const uint8_t *list,
				  size_t count)
{
	const uint64_t code = unpack(at, 1);

	return code < count ? list[code] : NO_CODE;
}
