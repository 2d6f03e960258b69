// SPDX-License-Identifier: GPL-2.0-only
#include "config/filter.h"

#include <arpa/inet.h>

static bool has_port(const struct port_range *ports, __be16 port)
{
	return !ports->first ||
	       !off_range(ports->first, ports->last, ntohs(port));
}

bool filter_picks(const struct xnat_flow *flow, const void *context)
{
	const struct filter *filter = context;
	bool host = false, port = false;

	for (int side = 0; side < XNAT_SIDES; side++) {
		const struct xnat_tuple *tuple = &flow->key[side].tuple;

		host |= !off_prefix(&filter->host, tuple->saddr) ||
			!off_prefix(&filter->host, tuple->daddr);
		port |= has_port(&filter->ports, tuple->sport) ||
			has_port(&filter->ports, tuple->dport);
	}
	return host && port &&
	       !off_protocol(filter->protocol, flow->key[XNAT_INSIDE].protocol);
}
