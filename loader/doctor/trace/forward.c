// SPDX-License-Identifier: GPL-2.0-only
/* The step that xnat takes before the kernel: port forwards, and guarding the LANs. */
#include "doctor/trace/steps.h"

#include <netinet/in.h>

#include "datapath/clock.h"
#include "datapath/rule_index.h"
#include "doctor/next_hops.h"

static bool is_shared_address(const struct doctor *doctor, __be32 addr)
{
	const struct settings *settings = doctor->env.settings;

	for_each_item(own, doctor->env.net->addresses)
		if (own->addr == addr && doctor_is_wan(doctor, own->ifindex))
			return true;
	return ranges_contain(settings->lists.addresses,
			      settings->lengths.addresses, ntohl(addr));
}

static struct xnat_key key_of(const struct connection *connection)
{
	return (struct xnat_key){
		.tuple = { connection->host, connection->to, 0,
			   htons(connection->port) },
		.protocol = connection->protocol,
	};
}

/* By the datapath's own search. Only rules that are in force are in the settings. */
int trace_find_targets(const struct trace *trace, struct xnat_target *inside,
		       struct xnat_target *outside)
{
	const struct xnat_key key = key_of(&trace->connection);
	const uint32_t now = clock_seconds();
	const uint32_t ticks =
		(uint32_t)(now * UINT64_C(1000000000) >> XNAT_TICK_SHIFT);
	struct rule_index index = {};
	const int error =
		rule_index_build(&index, trace->doctor->env.settings, now);

	if (!error && index.items) {
		rule_find_inbound(
			index.items, &key,
			is_shared_address(trace->doctor, key.tuple.daddr),
			ticks, inside);
		rule_find_outbound(index.items, &key, ticks, outside);
	}
	rule_index_free(&index);
	return error;
}

bool trace_is_exempt(const struct trace *trace, __be32 inside, __be32 remote)
{
	const struct settings *settings = trace->doctor->env.settings;

	return settings->no_nat ||
	       lists_exempt(&settings->lists, &settings->lengths, inside,
			    remote);
}

/* Whether it is the router's on a LAN, or is routed away from the WANs. */
static bool is_inside(const struct doctor *doctor, __be32 addr)
{
	for_each_item(own, doctor->env.net->addresses) {
		const struct xnat_attachment *iface =
			instance_iface(doctor->instance, own->ifindex);

		if (own->addr == addr)
			return iface && iface->role == XNAT_LAN;
	}
	return !doctor_is_wan(doctor, routes_interface_to(addr));
}

static int check_guard(struct trace *trace)
{
	const struct connection *connection = &trace->connection;
	struct doctor *doctor = trace->doctor;

	if (!doctor->instance->loaded ||
	    !doctor_is_wan(doctor, trace->sample.in->ifindex) ||
	    !is_inside(doctor, connection->to) ||
	    trace_is_exempt(trace, connection->to, connection->host))
		return 0;
	return STOPS(
		trace, "wan-to-lan", .interface = trace->sample.in->name,
		.message =
			"xnat drops what a WAN sends straight to a LAN address.",
		.remedy =
			"Add a port forward and connect to the WAN's address, or exempt the remote host with no-nat-to.");
}

int trace_forward(struct trace *trace)
{
	struct doctor *doctor = trace->doctor;
	const struct settings *settings = doctor->env.settings;
	struct xnat_target target = {}, outside = {};
	const int error = trace_find_targets(trace, &target, &outside);
	uint32_t out;

	if (!target.origin && is_shared_address(doctor, trace->connection.to) &&
	    doctor_is_wan(doctor, trace->sample.in->ifindex))
		target = (struct xnat_target){
			.addr = settings->default_host,
			.port = htons(trace->connection.port),
		};
	if (error || !target.addr)
		return error ?: check_guard(trace);
	out = routes_interface_to(target.addr);
	if (!out || doctor_is_wan(doctor, out))
		return trace_stop(trace,
				  stray_target_finding(doctor, target.addr,
						       "The port forward"));
	trace->inbound = true;
	trace->sample.destination = prefix_of(target.addr, 32);
	trace->sample.port = trace->connection.port ? ntohs(target.port) : 0;
	trace->sample.mark = settings->mark;
	if (!target.origin)
		return UNSURE(
			trace,
			"xnat sends it to the default host, %s, unless the router itself uses that port.",
			address_word(target.addr).text);
	return PASSES(trace, "xnat forwards it to %s%s.",
		      address_word(target.addr).text,
		      trace->sample.port
			      ? FORMAT(doctor, ":%u", trace->sample.port)
			      : "");
}
