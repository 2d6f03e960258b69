/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tokens of which values are made. read_*() parses all of its text or says
 * why not; *_word() prints text that parses back to the same value.
 */
#pragma once

#include <xnat/policy.h>

#include "util/util.h"

/* At 1,000 jiffies a second, this keeps well inside a 32-bit clock. */
#define MAX_TIME (14 * 86400)

struct port_range {
	uint16_t first, last;
};

/* Why text was refused. The caller adds the file and line, or the flag. */
struct problem {
	char text[384];
	const char *setting; /* at fault, where several do not go together */
};

/* Fills `problem`, and returns false. */
PRINTF(2, 3) bool refuse(struct problem *problem, const char *format, ...);
/* Puts `name` in front of the problem, and returns false. */
bool problem_prefix(struct problem *problem, const char *name);

/* Refuses text that fills a word's buffer, as it may have been truncated. */
bool fits_word(const char *text, struct problem *problem);
/* Takes a list's next word, where commas or spaces separate them. */
bool next_word(const char **list, struct word *word);
PRINTF(2, 3) void word_add(struct word *word, const char *format, ...);
/* Ends `text` at the first `separator`. Returns what followed, or NULL. */
char *split_at(char *text, char separator);

/* Reads leading decimal digits, and saturates. Returns the rest, or NULL. */
const char *read_number(const char *text, uint64_t *number);
/* Whether all of the text is a decimal number from `min` to `max`. */
bool is_number(const char *text, uint32_t min, uint32_t max, uint64_t *number);

bool read_time(const char *text, uint32_t *seconds, struct problem *problem);
bool read_mark(const char *text, uint32_t *mark, struct problem *problem);
bool read_protocol(const char *text, uint8_t *protocol,
		   struct problem *problem);
bool read_ports(const char *text, struct port_range *ports,
		struct problem *problem);
/* An address that a host could have. */
bool read_host(const char *text, __be32 *addr, struct problem *problem);
/* An address alone is a prefix of 32 bits. */
bool read_prefix(const char *text, struct xnat_prefix *prefix,
		 struct problem *problem);

struct word time_word(uint32_t seconds);
struct word protocol_word(uint8_t protocol);
struct word ports_word(uint16_t first, uint16_t last);
struct word address_word(__be32 addr);
struct word prefix_word(const struct xnat_prefix *prefix);

bool is_utf8(const char *text);
/* The text as it is if that is UTF-8, or else with its high bytes as \xNN. */
struct word utf8_word(const char *text);
