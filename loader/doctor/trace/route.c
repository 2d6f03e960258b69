// SPDX-License-Identifier: GPL-2.0-only
/* The steps that the kernel's routes and neighbours decide. */
#include "doctor/trace/steps.h"

#include <netinet/in.h>

#include <linux/rtnetlink.h>

#include "doctor/next_hops.h"
#include "kernel/sysctl.h"
#include "util/report.h"

static const char *way_text(struct trace *trace, const struct device *dev,
			    const struct route_answer *route)
{
	return route->gateway
		       ? FORMAT(trace->doctor, "%s, through %s", dev->name,
				address_word(route->gateway).text)
		       : dev->name;
}

static int stop_at_link(struct trace *trace, const struct device *dev)
{
	return STOPS(
		trace,
		doctor_is_wan(trace->doctor, dev->ifindex) ? "wan-down"
							   : "lan-down",
		.interface = dev->name,
		.message = FORMAT(trace->doctor, "%s has no link.", dev->name),
		.remedy = "Check its cable, and the device at the other end.");
}

int trace_source(struct trace *trace)
{
	const struct word host = address_word(trace->connection.host);
	struct doctor *doctor = trace->doctor;
	const struct device *in;

	trace->back = routes_lookup(
		&(struct route_query){ .to = trace->connection.host });
	if (trace->back.type == RTN_LOCAL || trace->back.type == RTN_BROADCAST)
		return fail(
			-EUSAGE,
			"--host: %s is the router's own address or a broadcast address; name another host",
			host.text);
	in = network_device(doctor->env.net, trace->back.ifindex);
	if (!in || (doctor_is_wan(doctor, in->ifindex) &&
		    trace->connection.to == SAMPLE_REMOTE.addr))
		return STOPS(
			trace, "host-no-lan",
			.message = FORMAT(
				doctor,
				"%s is on no LAN: the router has no route to it through one.",
				host.text),
			.remedy =
				"Check the host's address, and that its LAN is up. If it is behind another router, add a route to it. For a host on the Internet, give --to with a WAN's address.");
	if (!in->has_carrier)
		return stop_at_link(trace, in);
	trace->sample.in = in;
	return PASSES(trace, "%s is on %s.", host.text,
		      way_text(trace, in, &trace->back));
}

static bool is_forwarding(const struct device *dev)
{
	int32_t on;

	return sysctl_read(
		       word_printf("ipv4/conf/%s/forwarding", dev->name).text,
		       &on) ||
	       on;
}

static int stop_at_forwarding(struct trace *trace)
{
	const char *name = trace->sample.in->name;
	struct doctor *doctor = trace->doctor;

	return STOPS(
		trace, "forwarding-off", .interface = name,
		.message = FORMAT(doctor, "IP forwarding is off on %s.", name),
		.remedy = "Turn it on:",
		.command = FORMAT(
			doctor, "sysctl %s",
			QUOTE(doctor,
			      FORMAT(doctor, "net/ipv4/conf/%s/forwarding=1",
				     name))));
}

static const char *why_no_route(int error)
{
	switch (-error) {
	case EACCES:
		return "a route or a routing rule prohibits it";
	case EINVAL:
	case EXDEV:
		return "its route is a blackhole, or rp_filter refuses its source";
	case ENETUNREACH:
	case EHOSTUNREACH:
		return "there is no route, or the route is of type unreachable";
	default:
		return strerror(-error);
	}
}

static int stop_at_route(struct trace *trace)
{
	return STOPS(
		trace, "no-route", .interface = trace->sample.in->name,
		.message = FORMAT(
			trace->doctor,
			"The kernel does not route the connection to %s: %s.",
			address_word(trace->sample.destination.addr).text,
			why_no_route(trace->onward.error)),
		.remedy = "Look at the routing rules and the routes:",
		.command = "ip rule && ip route show table all");
}

int trace_route(struct trace *trace)
{
	struct sample *sample = &trace->sample;

	trace->onward = routes_lookup(&(struct route_query){
		.from = sample->source.addr,
		.to = sample->destination.addr,
		.iif = sample->in->ifindex,
		.mark = sample->mark,
		.protocol = sample->protocol,
		.port = sample->port,
	});
	if (!trace->onward.error && trace->onward.type != RTN_UNICAST) {
		trace->ended = true;
		return UNSURE(
			trace,
			"The connection is for the router itself, and no port forward of xnat's matches it. Your input and DNAT rules decide, which doctor does not follow.");
	}
	sample->is_transit = true;
	if (!is_forwarding(sample->in))
		return stop_at_forwarding(trace);
	sample->out =
		network_device(trace->doctor->env.net, trace->onward.ifindex);
	if (!sample->out)
		return stop_at_route(trace);
	if (!sample->out->has_carrier)
		return stop_at_link(trace, sample->out);
	return PASSES(trace, "It leaves by %s.",
		      way_text(trace, sample->out, &trace->onward));
}

static const char *probe_text(struct trace *trace,
			      const struct arp_probe *probe)
{
	return FORMAT(
		trace->doctor, "%s %s on %s.", address_word(probe->addr).text,
		probe->result == ARP_ANSWERED ? "answers ARP" : "needs no ARP",
		probe->dev->name);
}

static int stop_at_neighbour(struct trace *trace, const struct arp_probe *probe,
			     const struct route_answer *route)
{
	return trace_stop(
		trace,
		next_hop_finding(trace->doctor, probe,
				 route->gateway ? "gateway-silent"
						: "host-silent",
				 route->gateway ? "The gateway" : "The host"));
}

/* The host's own comes first, since nothing else matters while it is silent. */
int trace_neighbours(struct trace *trace)
{
	const struct route_answer *routes[] = { &trace->back, &trace->onward };
	const struct sample *sample = &trace->sample;
	struct arp_probe probes[] = {
		{ .dev = sample->in,
		  .addr = trace->back.gateway ?: sample->source.addr },
		{ .dev = sample->out,
		  .addr = trace->onward.gateway ?: sample->destination.addr },
	};
	int error;

	if (trace->back.via_ipv6 || trace->onward.via_ipv6)
		return UNSURE(
			trace,
			"A gateway has an IPv6 address, which doctor does not probe.");
	error = neighbours_probe(trace->doctor->env.net, probes,
				 ARRAY_SIZE(probes));
	if (error)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		if (next_hop_fails(&probes[i]))
			return stop_at_neighbour(trace, &probes[i], routes[i]);
	return PASSES(trace, "%s %s", probe_text(trace, &probes[0]),
		      probe_text(trace, &probes[1]));
}
