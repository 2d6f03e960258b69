// SPDX-License-Identifier: GPL-2.0-only
/* The scenario's flows, and the payload by which each is recognised. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "traffic.h"

static struct flow flows[512];
static size_t flow_count;

struct flow *flow_add(const char *name)
{
	struct flow *flow;

	if (flow_find(name))
		errx(EXIT_BROKEN, "there is already a flow %s", name);
	if (flow_count == ARRAY_SIZE(flows))
		errx(EXIT_BROKEN, "too many flows");
	flow = &flows[flow_count++];
	snprintf(flow->name, sizeof(flow->name), "%s", name);
	flow->stream[CLIENT] = -1;
	flow->stream[SERVER] = -1;
	return flow;
}

struct flow *flow_find(const char *name)
{
	for (size_t i = 0; i < flow_count; i++)
		if (!strncmp(flows[i].name, name, NAME_SIZE))
			return &flows[i];
	return NULL;
}

const char *endpoint_text(const struct sockaddr_in *endpoint)
{
	static char text[sizeof("255.255.255.255:65535")];

	snprintf(text, sizeof(text), "%s:%u", inet_ntoa(endpoint->sin_addr),
		 ntohs(endpoint->sin_port));
	return text;
}

const char *flow_arrived(struct flow *flow, struct port *server,
			 const struct sockaddr_in *source)
{
	in_addr_t own = flow->port[CLIENT]->host->address.s_addr;
	bool moved = flow->port[SERVER] &&
		     flow->peer[SERVER].sin_port != source->sin_port;
	static char text[64];

	flow->port[SERVER] = server;
	flow->peer[SERVER] = *source;
	snprintf(text, sizeof(text), "%s%s%s", endpoint_text(source),
		 source->sin_addr.s_addr == own ? "" : " (outside)",
		 moved ? " (a new port)" : "");
	return text;
}

uint8_t payload_byte(const struct flow *flow, uint32_t offset)
{
	uint32_t index = (uint32_t)(flow - flows);

	return ((offset + (index << 22)) * 2654435761U) >> 24;
}
