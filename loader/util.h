/* SPDX-License-Identifier: GPL-2.0-only */
/* Small things that the whole loader uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `name`, for CLEANUP, to call `release` on a pointer that is set. */
#define DEFINE_CLEANUP(name, type, release)             \
	static inline void name(typeof(type) **pointer) \
	{                                               \
		if (*pointer)                           \
			release(*pointer);              \
	}

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_CLOSE CLEANUP(close_fd)
#define AUTO_FREE CLEANUP(free_pointer)

static inline void copy_text(char *to, size_t size, const char *text)
{
	const size_t whole = strlen(text);
	const size_t length = whole < size ? whole : size - 1;

	memmove(to, text, length);
	memset(to + length, 0, size - length);
}

/* Copies text into an array, cutting it to fit. */
#define SET_TEXT(array, text) copy_text(array, sizeof(array), text)

static inline bool is_one_of(const char *text, const char *const *list)
{
	while (*list && strcmp(text, *list) != 0)
		list++;
	return *list;
}
