/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A forwarded packet that is only partly known, and so stands for many: any
 * host of a LAN, to any port. It is never sent.
 */
#pragma once

#include <xnat/policy.h>

#include "kernel/network.h"

/* A host on the Internet. Firewalls drop the prefixes that are kept for examples. */
#define SAMPLE_REMOTE ((struct xnat_prefix){ htonl(0xc0002b08), UINT32_MAX })

struct sample {
	const struct device *in, *out;
	struct xnat_prefix source, destination;
	uint8_t protocol;
	uint16_t port; /* of the destination; 0 for any */
	uint16_t more_ports; /* after that one, which a remedy must cover too */
	uint32_t mark, mark_mask;
	bool is_answer; /* else the first of its flow, unless `is_data` */
	bool is_transit; /* its destination is known not to be the router */
	bool is_data; /* of an established flow, past any handshake */
	bool has_helper; /* a rule has assigned one */
};

/* Values that are only partly known. */
struct bits {
	uint8_t *value;
	uint8_t *known;
	size_t size;
};

struct xnat_prefix prefix_of(__be32 addr, uint32_t length);
/* The first packet of a connection from those hosts to the Internet. */
struct sample sample_outbound(const struct device *lan,
			      const struct device *wan,
			      struct xnat_prefix hosts, uint32_t xnat_mark);

/* As the expressions of these names. `to` starts unknown, and may stay so. */
void sample_meta(const struct sample *sample, uint32_t key, struct bits to);
void sample_payload(const struct sample *sample, uint32_t base, uint32_t offset,
		    struct bits to);
void sample_ct(const struct sample *sample, uint32_t key, bool may_be_untracked,
	       struct bits to);

/* Its one bit of `ct state`. */
uint32_t sample_state(const struct sample *sample);
