// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>

#include "datapath/clock.h"
#include "instance/instance.h"
#include "instance/reasons.h"
#include "verbs/output.h"
#include "verbs/verbs.h"

#define ROW "%-5s %-21s %-21s %-21s %-11s %-7s %7s\n"

struct listing {
	const struct instance *instance;
	const struct filter *filter;
	uint32_t hz;
	size_t count;
};

struct endpoint {
	struct word address;
	uint16_t port;
};

struct endpoints {
	struct endpoint inside, outside, remote;
};

static struct endpoint endpoint_of(const struct table_entry *entry,
				   enum xnat_side side, __be32 addr,
				   __be16 port)
{
	struct endpoint endpoint = { address_word(addr), ntohs(port) };

	if (entry->flow->key[XNAT_INSIDE].ipv6)
		inet_ntop(AF_INET6, &entry->addresses.end[side],
			  endpoint.address.text, sizeof(endpoint.address.text));
	return endpoint;
}

static struct endpoints endpoints_of(const struct table_entry *entry)
{
	const struct xnat_tuple *out = &entry->flow->key[XNAT_INSIDE].tuple;
	const struct xnat_tuple *in = &entry->flow->key[XNAT_OUTSIDE].tuple;

	return (struct endpoints){
		.inside =
			endpoint_of(entry, XNAT_INSIDE, out->saddr, out->sport),
		.outside =
			endpoint_of(entry, XNAT_INSIDE, in->daddr, in->dport),
		.remote =
			endpoint_of(entry, XNAT_OUTSIDE, in->saddr, in->sport),
	};
}

static bool is_answered(const struct xnat_flow *flow)
{
	return flow->end[XNAT_INSIDE].heard && flow->end[XNAT_OUTSIDE].heard;
}

static const char *state_of(const struct xnat_flow *flow)
{
	if (flow->key[XNAT_INSIDE].protocol != IPPROTO_TCP)
		return is_answered(flow) ? "answered" : "unanswered";
	if (flow->timer == XNAT_TIMER_CLOSED || flow->reset)
		return "closed";
	if (flow->end[XNAT_INSIDE].fin || flow->end[XNAT_OUTSIDE].fin)
		return "closing";
	return flow->timer == XNAT_TIMER_TCP ? "established" : "opening";
}

/* The fastest layer that the flow is open to. */
static const char *carrier_of(const struct instance *instance,
			      const struct xnat_flow *flow)
{
	const bool one_way = (flow->timer == XNAT_TIMER_UDP ||
			      flow->timer == XNAT_TIMER_UNASKED_UDP) &&
			     !is_answered(flow);
	bool xdp = false;

	for (int side = 0; side < XNAT_SIDES; side++) {
		const uint32_t ifindex = flow->end[side].ifindex;
		const struct xnat_attachment *attachment =
			instance_attachment(instance, ifindex);

		if (!ifindex && !(one_way && side != flow->opener))
			return "kernel";
		xdp |= attachment && (attachment->mode != XNAT_MODE_TC ||
				      attachment->reason == REASON_BENEATH);
	}
	return xdp ? "xdp" : "tc";
}

static void put_half(struct json_object *object, const char *name,
		     const struct table *table, const struct table_entry *entry,
		     enum xnat_side side)
{
	const struct xnat_count count = table_count(table, entry, side);

	put_count(object, name, &count);
}

static int print_as_json(const struct table *table,
			 const struct table_entry *entry, void *context)
{
	static const char *const kinds[] = { "nat", "routed", "router",
					     "hairpin" };
	static const char *const origins[] = { "outbound",     "map-address",
					       "forward",      "filtering",
					       "map-protocol", "default-host",
					       "routed-in" };
	const struct xnat_flow *flow = entry->flow;
	const struct endpoints ends = endpoints_of(entry);
	const struct word protocol =
		protocol_word(flow->key[XNAT_INSIDE].protocol);
	struct listing *listing = context;
	struct json_object *object;

	if (!filter_picks(flow, &entry->addresses, listing->filter))
		return 0;
	object = json_object_new_object();
	put_text(object, "protocol", protocol.text);
	put_text(object, "kind", kinds[flow->kind % ARRAY_SIZE(kinds)]);
	put_text(object, "origin", origins[flow->origin % ARRAY_SIZE(origins)]);
	put_text(object, "family",
		 flow->key[XNAT_INSIDE].ipv6 ? "ipv6" : "ipv4");
	put_endpoint(object, "inside", ends.inside.address.text,
		     ends.inside.port);
	put_endpoint(object, "outside", ends.outside.address.text,
		     ends.outside.port);
	put_endpoint(object, "remote", ends.remote.address.text,
		     ends.remote.port);
	put_text(object, "state", state_of(flow));
	put_text(object, "carrier", carrier_of(listing->instance, flow));
	put_number(object, "expires", entry->jiffies_left / listing->hz);
	put_half(object, "out", table, entry, XNAT_INSIDE);
	put_half(object, "in", table, entry, XNAT_OUTSIDE);

	fputs(listing->count++ ? ",\n" : "\n", stdout);
	print_json(object, "");
	return 0;
}

static struct word endpoint_word(const struct endpoint *endpoint,
				 const struct xnat_key *key)
{
	struct word word = {};

	if (!has_ports(key->protocol) && !key->echo)
		return endpoint->address;
	word_add(&word, key->ipv6 ? "[%s]:%u" : "%s:%u", endpoint->address.text,
		 endpoint->port);
	return word;
}

static int print_as_text(const struct table *table,
			 const struct table_entry *entry, void *context)
{
	const struct xnat_flow *flow = entry->flow;
	const struct endpoints ends = endpoints_of(entry);
	const struct xnat_key *key = &flow->key[XNAT_INSIDE];
	const struct word name = protocol_word(key->protocol);
	const struct word inside = endpoint_word(&ends.inside, key);
	const struct word outside = endpoint_word(&ends.outside, key);
	const struct word remote = endpoint_word(&ends.remote, key);
	const struct listing *listing = context;
	char left[16];

	(void)table;
	if (!filter_picks(flow, &entry->addresses, listing->filter))
		return 0;
	snprintf(left, sizeof(left), "%us", entry->jiffies_left / listing->hz);
	printf(ROW, name.text, inside.text,
	       flow->kind == XNAT_ROUTED ? "-" : outside.text, remote.text,
	       state_of(flow), carrier_of(listing->instance, flow), left);
	return 0;
}

int verb_flows(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network network AUTO_NETWORK = {};
	struct listing listing = { .filter = &command->filter,
				   .hz = jiffies_per_second() };
	int error = instance_require(&instance, &network);

	if (!error)
		error = instance_open_table(instance);
	if (error)
		return error;
	listing.instance = instance;
	if (!command->json) {
		printf(ROW, "proto", "inside", "outside", "remote", "state",
		       "carrier", "expires");
		return table_walk(&instance->table, print_as_text, &listing);
	}

	/* The array is never held whole, whatever the size of the table. */
	fputs("[", stdout);
	error = table_walk(&instance->table, print_as_json, &listing);
	if (!error)
		puts(listing.count ? "\n]" : "]");
	return error;
}
