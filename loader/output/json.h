/* SPDX-License-Identifier: GPL-2.0-only */
/* Building and printing JSON. */
#pragma once

#include <json.h>

#include <xnat/outcomes.h>

#include "config/words.h"

struct json_object *new_text(const char *text);
/* A NULL text is JSON's null. */
void put_text(struct json_object *object, const char *key, const char *text);
void put_number(struct json_object *object, const char *key, uint64_t number);
void put_bool(struct json_object *object, const char *key, bool value);
void put_count(struct json_object *object, const char *key,
	       const struct xnat_count *count);
/* An address of 0 is null. */
void put_endpoint(struct json_object *object, const char *key,
		  const char *address, uint16_t port);
/* These return the new, empty member. */
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *put_array(struct json_object *object, const char *key);
struct json_object *append_object(struct json_object *array);

/* Prints an object on one line, followed by `ending`, and frees it. */
void print_json(struct json_object *object, const char *ending);
/* Prints an object that has one member. */
void print_json_member(const char *key, struct json_object *value);
