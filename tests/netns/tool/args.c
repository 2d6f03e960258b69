// SPDX-License-Identifier: GPL-2.0-only
/* Arguments of the form NAME=VALUE. */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

static char **args;
static int arg_count;

void args_begin(char **words, int count)
{
	args = words;
	arg_count = count;
}

/* The last of a name wins, so that a caller can override a helper's default. */
static const char *take(const char *name)
{
	size_t length = strlen(name);
	const char *value = NULL;

	for (int i = 0; i < arg_count; i++) {
		if (args[i] && !strncmp(args[i], name, length) &&
		    args[i][length] == '=') {
			value = args[i] + length + 1;
			args[i] = NULL;
		}
	}
	return value;
}

const char *arg_text(const char *name, const char *fallback)
{
	const char *value = take(name);

	if (!value && !fallback)
		errx(EXIT_BROKEN, "%s= is missing", name);
	return value ? value : fallback;
}

long arg_number(const char *name, long fallback)
{
	const char *value = take(name);
	long number;
	char *end;

	if (!value)
		return fallback;
	number = strtol(value, &end, 0);
	if (end == value || *end)
		errx(EXIT_BROKEN, "%s=%s is not a number", name, value);
	return number;
}

union endpoint arg_address(const char *name, const char *fallback)
{
	const char *value = arg_text(name, fallback);
	union endpoint address = { .v6 = { 0 } };

	if (inet_pton(AF_INET, value, &address.v4.sin_addr) == 1)
		address.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, value, &address.v6.sin6_addr) == 1)
		address.any.sa_family = AF_INET6;
	else
		errx(EXIT_BROKEN, "%s=%s is not an address", name, value);
	return address;
}

union endpoint arg_destination(void)
{
	union endpoint destination = arg_address("dst", NULL);

	destination.v4.sin_port = htons(arg_number("dport", 7));
	return destination;
}

int arg_protocol(const char *fallback)
{
	const char *name = arg_text("proto", fallback);
	long number;
	char *end;

	if (!strcmp(name, "udp"))
		return IPPROTO_UDP;
	if (!strcmp(name, "tcp"))
		return IPPROTO_TCP;
	if (!strcmp(name, "icmp"))
		return IPPROTO_ICMP;
	number = strtol(name, &end, 0);
	if (end == name || *end)
		errx(EXIT_BROKEN, "proto=%s is not a protocol", name);
	return (int)number;
}

void args_done(void)
{
	for (int i = 0; i < arg_count; i++)
		if (args[i])
			errx(EXIT_BROKEN, "unknown argument %s", args[i]);
}

long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_BROKEN, "%s", what);
	return result;
}
