/* SPDX-License-Identifier: GPL-2.0-only */
/* What the verbs' output has in common. */
#pragma once

#include <netinet/in.h>

#include <json.h>

#include <xnat/outcomes.h>

#include "util.h"

struct address_text {
	char text[INET_ADDRSTRLEN];
};

struct address_text address_text(__be32 addr);

/* A NULL text is JSON's null. */
void put_text(struct json_object *object, const char *key, const char *text);
void put_number(struct json_object *object, const char *key, uint64_t number);
void put_bool(struct json_object *object, const char *key, bool value);
void put_count(struct json_object *object, const char *key,
	       const struct xnat_count *count);
/* These return the new, empty member. */
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *put_array(struct json_object *object, const char *key);
struct json_object *append_object(struct json_object *array);

/* Prints an object on one line, followed by `ending`, and frees it. */
void print_json(struct json_object *object, const char *ending);
