/* SPDX-License-Identifier: GPL-2.0-only */
/* The TCP and UDP ports for which the rules assign a helper, or do DNAT. */
#pragma once

#include "netfilter/ruleset.h"
#include "doctor/nftables/sample.h"

enum statement {
	STATEMENT_HELPER,
	STATEMENT_DNAT,
};

struct service {
	uint8_t protocol;
	uint16_t first, last; /* of the destination */
	const struct nft_rule *rule;
};

struct services {
	VECTOR(struct service) list;
	bool out_of_memory;
};

bool ruleset_has(struct ruleset *ruleset, enum statement statement);
/* Adds those that the statement may apply to. The sample's protocol and port are ignored. */
void services_find(struct services *services, struct ruleset *ruleset,
		   enum statement statement, struct sample sample);
/* Leaves out one that is there already. */
void services_add(struct services *services, struct service service);
void services_free(struct services *services);

/* The rule names no port, or does so in a way that xnat cannot read. */
bool service_has_any_port(const struct service *service);
/* Whether a list such as allow-in covers all of the host's flows to the service. */
bool service_is_matched(const struct service *service, __be32 host,
			const struct xnat_match *matches, uint32_t count);
/* The first packet of a connection to it, once the helper is assigned. */
struct sample sample_with_helper(struct sample sample,
				 const struct service *service);
