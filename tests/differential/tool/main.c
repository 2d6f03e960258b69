// SPDX-License-Identifier: GPL-2.0-only
/*
 * traffic TRANSCRIPT: drives the sockets of every host, and records what arrives.
 * It reads a step from each line of its input, and prints a line when it is done.
 *
 *   host NAME netns= address=     names a host, or changes its address
 *   listen HOST:PORT              for TCP and UDP
 *   udp|tcp|ping FLOW from=HOST:PORT to=HOST:PORT
 *                                 names a flow; TCP connects. Another flow's name
 *                                 as the PORT means that flow's outside port
 *   send|reply FLOW [size=]       from the client, or from the server. Datagrams
 *                                 also take ttl= tos= df=1, order= and id= for
 *                                 fragments, and from=HOST:PORT for a stranger
 *   close|reset FLOW [by=server]  ends TCP; closes the socket of UDP
 *   blurt FLOW                    the client sends, and nothing is recorded
 *   recover FLOW via=HOST         the client sends until it is seen at HOST's
 *                                 address and answered, or is reset
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traffic.h"

#define RETRY_US 20000

static const struct datagram plain = { .size = 100, .ttl = 64, .order = "" };

static struct flow *existing_flow(const char *name)
{
	struct flow *flow = flow_find(name);

	if (!flow)
		errx(EXIT_BROKEN, "there is no flow %s", name);
	return flow;
}

static uint16_t parse_port_number(const char *text)
{
	const struct flow *flow;
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (end != text && !*end && number <= UINT16_MAX)
		return number;
	flow = existing_flow(text);
	if (!flow->port[SERVER])
		errx(EXIT_BROKEN, "%s has reached no server", text);
	return ntohs(flow->peer[SERVER].sin_port);
}

static struct port *parse_port(const char *text, int protocol)
{
	char host[NAME_SIZE], number[NAME_SIZE];

	if (sscanf(text, "%23[^:]:%23s", host, number) != 2)
		errx(EXIT_BROKEN, "%s is not HOST:PORT", text);
	return port_get(host_find(host), protocol, parse_port_number(number),
			text);
}

static bool is_stream(const struct flow *flow)
{
	return flow->port[CLIENT]->protocol == IPPROTO_TCP;
}

static enum side arg_side(void)
{
	return strcmp(arg_text("by", "client"), "server") ? CLIENT : SERVER;
}

static void step_host(const char *name)
{
	const char *netns = arg_text("netns", name);

	host_define(name, netns, arg_address("address", NULL).v4.sin_addr);
}

static void step_listen(const char *where)
{
	stream_listen(parse_port(where, IPPROTO_TCP));
	datagram_socket(parse_port(where, IPPROTO_UDP));
}

static struct flow *open_flow(const char *name, int protocol)
{
	const struct port *to = parse_port(arg_text("to", NULL), protocol);
	struct flow *flow = flow_add(name);

	flow->port[CLIENT] = parse_port(arg_text("from", NULL), protocol);
	flow->peer[CLIENT].sin_family = AF_INET;
	flow->peer[CLIENT].sin_addr = to->host->address;
	flow->peer[CLIENT].sin_port = htons(to->number);
	return flow;
}

static void step_udp(const char *name)
{
	open_flow(name, IPPROTO_UDP);
}

static void step_ping(const char *name)
{
	open_flow(name, IPPROTO_ICMP);
}

static void step_tcp(const char *name)
{
	stream_connect(open_flow(name, IPPROTO_TCP));
}

static void send_datagram(struct flow *flow, enum side side)
{
	const char *stranger = arg_text("from", "");
	struct datagram datagram = {
		.size = arg_number("size", plain.size),
		.ttl = arg_number("ttl", plain.ttl),
		.tos = arg_number("tos", 0),
		.dont_fragment = arg_number("df", 0),
		.order = arg_text("order", ""),
		.id = arg_number("id", 1),
	};
	struct port *from = flow->port[side];

	if (!from) {
		record("%s: no server has heard of it", flow->name);
		return;
	}
	if (*stranger)
		from = parse_port(stranger, IPPROTO_UDP);
	datagram_send(flow, side, from, &datagram);
}

static void send_from(struct flow *flow, enum side side)
{
	const char *failure;

	if (!is_stream(flow)) {
		send_datagram(flow, side);
		return;
	}
	failure = stream_transfer(flow, side, arg_number("size", plain.size));
	record("%s: %s", flow->name, failure ? failure : "all arrived");
}

static void step_send(const char *name)
{
	send_from(existing_flow(name), CLIENT);
}

static void step_reply(const char *name)
{
	send_from(existing_flow(name), SERVER);
}

static void step_close(const char *name)
{
	struct flow *flow = existing_flow(name);
	enum side side = arg_side();
	struct port *port = flow->port[side];

	if (is_stream(flow)) {
		stream_close(flow, side);
	} else if (port && port->fd >= 0) {
		close(port->fd);
		port->fd = -1;
	}
}

static void step_reset(const char *name)
{
	stream_reset(existing_flow(name), arg_side());
}

static void step_blurt(const char *name)
{
	struct flow *flow = existing_flow(name);

	transcript_mute(true);
	if (is_stream(flow))
		stream_write(flow, CLIENT, plain.size);
	else
		datagram_send(flow, CLIENT, flow->port[CLIENT], &plain);
	transcript_mute(false);
}

/* Returns what has become of the flow, or NULL if that is still open. */
static const char *try_flow(struct flow *flow, struct in_addr outside)
{
	if (is_stream(flow)) {
		const char *failure = stream_transfer(flow, CLIENT, plain.size);

		if (failure)
			return failure;
	} else if (!datagram_send(flow, CLIENT, flow->port[CLIENT], &plain) ||
		   !datagram_send(flow, SERVER, flow->port[SERVER], &plain)) {
		return NULL;
	}
	if (flow->peer[SERVER].sin_addr.s_addr != outside.s_addr)
		return NULL;
	return "goes on";
}

static void step_recover(const char *name)
{
	struct in_addr outside = host_find(arg_text("via", NULL))->address;
	int64_t deadline = now_ms() + PATIENCE_MS;
	struct flow *flow = existing_flow(name);
	const char *result;

	if (flow->port[CLIENT]->protocol == IPPROTO_ICMP)
		errx(EXIT_BROKEN, "no server sees the source of a ping");
	transcript_mute(true);
	while (!(result = try_flow(flow, outside)) && now_ms() < deadline)
		usleep(RETRY_US);
	transcript_mute(false);
	record("%s: %s", name, result ? result : "never recovers");
}

static const struct step {
	const char *verb;
	void (*run)(const char *subject);
} steps[] = {
	{ "host", step_host },	     { "listen", step_listen },
	{ "udp", step_udp },	     { "tcp", step_tcp },
	{ "ping", step_ping },	     { "send", step_send },
	{ "reply", step_reply },     { "close", step_close },
	{ "reset", step_reset },     { "blurt", step_blurt },
	{ "recover", step_recover },
};

static void run_step(char *line)
{
	char *words[16];
	int count = 0;

	for (char *word = strtok(line, " \n"); word;
	     word = strtok(NULL, " \n")) {
		if (count == ARRAY_SIZE(words))
			errx(EXIT_BROKEN, "a step has too many words");
		words[count++] = word;
	}
	for (size_t i = 0; count >= 2 && i < ARRAY_SIZE(steps); i++) {
		if (!strcmp(words[0], steps[i].verb)) {
			args_begin(words + 2, count - 2);
			steps[i].run(words[1]);
			args_done();
			return;
		}
	}
	errx(EXIT_BROKEN, "not a step: %s", line);
}

int main(int argc, char **argv)
{
	char line[256];

	if (argc != 2)
		errx(EXIT_BROKEN, "usage: traffic TRANSCRIPT <STEPS");
	transcript_open(argv[1]);
	settle_init();
	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		run_step(line);
		puts("done");
	}
	return 0;
}
