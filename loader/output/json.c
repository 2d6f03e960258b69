// SPDX-License-Identifier: GPL-2.0-only
/* Helpers over json-c. */
#include "output/json.h"

#include <ctype.h>

static struct json_object *put(struct json_object *object, const char *key,
			       struct json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

/* The kernel lets an interface's name hold any bytes. */
struct json_object *new_text(const char *text)
{
	const char *c = text;
	struct word word;

	while (*c && isascii(*c))
		c++;
	if (!*c || is_utf8(text))
		return json_object_new_string(text);
	word = utf8_word(text);
	return json_object_new_string(word.text);
}

void put_text(struct json_object *object, const char *key, const char *text)
{
	put(object, key, text ? new_text(text) : NULL);
}

void put_number(struct json_object *object, const char *key, uint64_t number)
{
	put(object, key, json_object_new_uint64(number));
}

void put_bool(struct json_object *object, const char *key, bool value)
{
	put(object, key, json_object_new_boolean(value));
}

struct json_object *put_object(struct json_object *object, const char *key)
{
	return put(object, key, json_object_new_object());
}

struct json_object *put_array(struct json_object *object, const char *key)
{
	return put(object, key, json_object_new_array());
}

struct json_object *append_object(struct json_object *array)
{
	struct json_object *element = json_object_new_object();

	json_object_array_add(array, element);
	return element;
}

void put_count(struct json_object *object, const char *key,
	       const struct xnat_count *count)
{
	struct json_object *member = put_object(object, key);

	put_number(member, "packets", count->packets);
	put_number(member, "bytes", count->bytes);
}

void put_endpoint(struct json_object *object, const char *key,
		  const char *address, uint16_t port)
{
	struct json_object *member = put_object(object, key);

	put_text(member, "address", address);
	put_number(member, "port", port);
}

void print_json(struct json_object *object, const char *ending)
{
	printf("%s%s",
	       json_object_to_json_string_ext(object,
					      JSON_C_TO_STRING_NOSLASHESCAPE),
	       ending);
	json_object_put(object);
}

void print_json_member(const char *key, struct json_object *value)
{
	struct json_object *root = json_object_new_object();

	put(root, key, value);
	print_json(root, "\n");
}
