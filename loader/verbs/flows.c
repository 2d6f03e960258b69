// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>

#include <bpf/bpf.h>

#include "datapath/clock.h"
#include "instance/instance.h"
#include "verbs/output.h"
#include "verbs/verbs.h"

#define ROW "%-5s %-21s %-21s %-21s %-11s %-7s %7s\n"

struct listing {
	const struct instance *instance;
	uint32_t hz;
	size_t count;
};

struct endpoint {
	__be32 addr;
	__be16 port;
};

struct endpoints {
	struct endpoint inside, outside, remote;
};

static struct endpoints endpoints_of(const struct xnat_flow *flow)
{
	const struct xnat_tuple *out = &flow->key[XNAT_INSIDE].tuple;
	const struct xnat_tuple *in = &flow->key[XNAT_OUTSIDE].tuple;

	return (struct endpoints){
		.inside = { out->saddr, out->sport },
		.outside = { in->daddr, in->dport },
		.remote = { in->saddr, in->sport },
	};
}

static const char *protocol_of(const struct xnat_flow *flow)
{
	const uint8_t protocol = flow->key[XNAT_INSIDE].protocol;

	if (protocol == IPPROTO_TCP)
		return "tcp";
	return protocol == IPPROTO_UDP ? "udp" : "icmp";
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
	const bool one_way =
		flow->timer == XNAT_TIMER_UDP && !is_answered(flow);
	bool xdp = false;

	for (int side = 0; side < XNAT_SIDES; side++) {
		const uint32_t ifindex = flow->end[side].ifindex;
		const struct xnat_attachment *attachment =
			ifindex ? instance_attachment(instance, ifindex) : NULL;

		if (!ifindex && !(one_way && side != flow->opener))
			return "kernel";
		xdp |= attachment && attachment->mode != XNAT_MODE_TC;
	}
	return xdp ? "xdp" : "tc";
}

static void put_endpoint(struct json_object *object, const char *key,
			 struct endpoint endpoint)
{
	const struct address_text address = address_text(endpoint.addr);
	struct json_object *member = put_object(object, key);

	put_text(member, "address", address.text);
	put_number(member, "port", ntohs(endpoint.port));
}

static void put_half(struct json_object *object, const char *name,
		     const struct table *table, const struct xnat_key *key)
{
	struct xnat_half half = {};

	bpf_map_lookup_elem(table->maps->fd[MAP_HALVES], key, &half);
	put_count(object, name,
		  &(struct xnat_count){ half.packets, half.bytes });
}

static int print_as_json(const struct table *table,
			 const struct table_entry *entry, void *context)
{
	static const char *const kinds[] = { "nat", "routed", "router" };
	struct json_object *object = json_object_new_object();
	const struct xnat_flow *flow = entry->flow;
	const struct endpoints ends = endpoints_of(flow);
	struct listing *listing = context;

	put_text(object, "protocol", protocol_of(flow));
	put_text(object, "kind", kinds[flow->kind % ARRAY_SIZE(kinds)]);
	put_endpoint(object, "inside", ends.inside);
	put_endpoint(object, "outside", ends.outside);
	put_endpoint(object, "remote", ends.remote);
	put_text(object, "state", state_of(flow));
	put_text(object, "carrier", carrier_of(listing->instance, flow));
	put_number(object, "expires", entry->jiffies_left / listing->hz);
	put_half(object, "out", table, &flow->key[XNAT_INSIDE]);
	put_half(object, "in", table, &flow->key[XNAT_OUTSIDE]);

	fputs(listing->count++ ? ",\n" : "\n", stdout);
	print_json(object, "");
	return 0;
}

struct endpoint_text {
	char text[sizeof("255.255.255.255:65535")];
};

static struct endpoint_text endpoint_text(struct endpoint endpoint)
{
	const struct address_text address = address_text(endpoint.addr);
	struct endpoint_text result;

	snprintf(result.text, sizeof(result.text), "%s:%u", address.text,
		 ntohs(endpoint.port));
	return result;
}

static int print_as_text(const struct table *table,
			 const struct table_entry *entry, void *context)
{
	const struct xnat_flow *flow = entry->flow;
	const struct endpoints ends = endpoints_of(flow);
	const struct endpoint_text inside = endpoint_text(ends.inside);
	const struct endpoint_text outside = endpoint_text(ends.outside);
	const struct endpoint_text remote = endpoint_text(ends.remote);
	const struct listing *listing = context;
	char left[16];

	(void)table;
	snprintf(left, sizeof(left), "%us", entry->jiffies_left / listing->hz);
	printf(ROW, protocol_of(flow), inside.text,
	       flow->kind == XNAT_ROUTED ? "-" : outside.text, remote.text,
	       state_of(flow), carrier_of(listing->instance, flow), left);
	return 0;
}

int verb_flows(const struct command *command)
{
	struct instance *instance AUTO_INSTANCE = NULL;
	struct network network AUTO_NETWORK = {};
	struct listing listing = { .hz = jiffies_per_second() };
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
