// SPDX-License-Identifier: GPL-2.0-only
/* Parsing doctor's --host and --to. */
#include "config/connection.h"

#include <netinet/in.h>

#include "util/report.h"

#define HTTPS_PORT 443

static bool is_not_ipv6(const char *text, struct problem *problem)
{
	return strchr(text, ':') == strrchr(text, ':') ||
	       refuse(problem,
		      "'%s' is not IPv4; doctor follows only IPv4 connections",
		      text);
}

bool connection_read_host(struct connection *connection, const char *text,
			  struct problem *problem)
{
	return is_not_ipv6(text, problem) &&
	       read_host(text, &connection->host, problem);
}

bool connection_read_destination(struct connection *connection,
				 const char *text, struct problem *problem)
{
	struct word word = word_printf("%s", text);
	const char *port = split_at(word.text, ':');
	uint64_t number = 0;

	if (!fits_word(text, problem) || !is_not_ipv6(text, problem) ||
	    !read_host(word.text, &connection->to, problem))
		return false;
	if (port && !is_number(port, 1, UINT16_MAX, &number))
		return refuse(problem, "'%s' is not a port from 1 to 65535",
			      port);
	connection->port = (uint16_t)number;
	return true;
}

int connection_complete(struct connection *connection)
{
	const uint8_t protocol = connection->protocol ?: IPPROTO_TCP;
	const bool needs_port =
		protocol == IPPROTO_TCP || protocol == IPPROTO_UDP;

	if (!connection->host && (connection->to || connection->protocol))
		return fail(-EUSAGE, "--to and --protocol need --host ADDRESS");
	if (connection->to && needs_port && !connection->port)
		return fail(-EUSAGE, "--to needs a port for %s, as in %s:%d",
			    protocol_word(protocol).text,
			    address_word(connection->to).text, HTTPS_PORT);
	if (!needs_port && connection->port)
		return fail(-EUSAGE, "--to takes a port only for tcp and udp");
	connection->protocol = protocol;
	if (!connection->to && needs_port)
		connection->port = HTTPS_PORT;
	return 0;
}
