// SPDX-License-Identifier: GPL-2.0-only
/* TCP. Each step leaves its connection silent, with all data acknowledged. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/sockios.h>

#include "traffic.h"

#define CHUNK 32768

static const char *const side_name[] = { "client", "server" };

static int stream_socket(const struct port *port)
{
	int fd;

	host_enter(port->host);
	fd = bound_socket(AF_INET, IPPROTO_TCP, port->number);
	must(fcntl(fd, F_SETFL, O_NONBLOCK), "O_NONBLOCK");
	set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	return fd;
}

void stream_listen(struct port *port)
{
	port->fd = stream_socket(port);
	must(listen(port->fd, 8), "listen");
}

static bool is_ready(int fd, short events, int timeout_ms)
{
	struct pollfd watched = { .fd = fd, .events = events };

	return must(poll(&watched, 1, timeout_ms), "poll");
}

static int pending_error(int fd)
{
	socklen_t size = sizeof(int);
	int error;

	must(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size), "SO_ERROR");
	return error;
}

static void abort_side(struct flow *flow, enum side side)
{
	struct linger at_once = { .l_onoff = 1 };
	int fd = flow->stream[side];

	if (fd < 0)
		return;
	must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)),
	     "SO_LINGER");
	close(fd);
	flow->stream[side] = -1;
	settle();
}

static void abandon(struct flow *flow)
{
	abort_side(flow, CLIENT);
	abort_side(flow, SERVER);
}

static bool accept_anywhere(struct flow *flow)
{
	struct port *port = NULL;

	while ((port = port_next_open(port))) {
		union endpoint source;
		socklen_t size = sizeof(source);

		if (port->protocol != IPPROTO_TCP ||
		    !is_ready(port->fd, POLLIN, 0))
			continue;
		flow->stream[SERVER] = (int)must(
			accept4(port->fd, &source.any, &size, SOCK_NONBLOCK),
			"accept");
		record("%s: %s accepted %s", flow->name, port->name,
		       flow_arrived(flow, port, &source.v4));
		return true;
	}
	return false;
}

/* Only the first SYN counts: a connection that needs a second one has failed. */
void stream_connect(struct flow *flow)
{
	int fd = stream_socket(flow->port[CLIENT]);
	int error;

	flow->stream[CLIENT] = fd;
	if (connect(fd, (struct sockaddr *)&flow->peer[CLIENT],
		    sizeof(flow->peer[CLIENT])) &&
	    errno != EINPROGRESS)
		must(-1, "connect");
	settle();
	if (accept_anywhere(flow))
		return;
	settle_every_cpu();
	if (accept_anywhere(flow))
		return;
	error = pending_error(fd);
	record("%s: %s", flow->name, error ? strerror(error) : "no answer");
	abandon(flow);
}

/* Sends as much of `size` as there is room for. Returns 0 or an errno. */
static int write_some(struct flow *flow, enum side side, uint32_t size)
{
	static uint8_t chunk[CHUNK];
	ssize_t done;

	size = size < CHUNK ? size : CHUNK;
	for (uint32_t i = 0; i < size; i++)
		chunk[i] = payload_byte(flow, flow->sent[side] + i);
	done = send(flow->stream[side], chunk, size, MSG_NOSIGNAL);
	if (done < 0)
		return errno == EAGAIN ? 0 : errno;
	flow->sent[side] += done;
	return 0;
}

/* Reads what `side` has sent, and acknowledges it. Returns 0 or an errno. */
static int read_some(struct flow *flow, enum side side)
{
	static uint8_t chunk[CHUNK];
	int fd = flow->stream[!side];
	ssize_t size;

	while ((size = recv(fd, chunk, sizeof(chunk), 0)) > 0)
		for (ssize_t i = 0; i < size; i++)
			if (chunk[i] !=
			    payload_byte(flow, flow->delivered[side]++))
				return EBADMSG;
	if (size == 0)
		return EPIPE;
	if (errno != EAGAIN)
		return errno;
	set_option(fd, SOL_TCP, TCP_QUICKACK, 1);
	return 0;
}

static bool is_acknowledged(int fd)
{
	int queued;

	must(ioctl(fd, SIOCOUTQ, &queued), "SIOCOUTQ");
	return !queued;
}

static int pump(struct flow *flow, enum side side, uint32_t goal)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (now_ms() < deadline) {
		int error = write_some(flow, side, goal - flow->sent[side]);

		if (!error)
			error = read_some(flow, side);
		if (error)
			return error;
		if (flow->delivered[side] == goal &&
		    is_acknowledged(flow->stream[side]))
			return 0;
		if (flow->delivered[side] < flow->sent[side])
			is_ready(flow->stream[!side], POLLIN, 10);
		else
			settle();
	}
	return ETIMEDOUT;
}

void stream_write(struct flow *flow, enum side side, uint32_t size)
{
	if (flow->stream[side] >= 0)
		write_some(flow, side, size);
	settle();
}

const char *stream_transfer(struct flow *flow, enum side side, uint32_t size)
{
	int error;

	if (flow->stream[side] < 0)
		return "not connected";
	error = pump(flow, side, flow->sent[side] + size);
	if (!error)
		return NULL;
	abandon(flow);
	return strerror(error);
}

static void record_ending(const struct flow *flow, enum side side)
{
	const char *what = "nothing";
	char byte;

	if (is_ready(flow->stream[side], POLLIN, PATIENCE_MS)) {
		ssize_t size = recv(flow->stream[side], &byte, 1, 0);

		if (size < 0)
			what = strerror(errno);
		else
			what = size ? "stray data" : "EOF";
	}
	record("%s: the %s got %s", flow->name, side_name[side], what);
}

void stream_close(struct flow *flow, enum side first)
{
	if (flow->stream[first] < 0)
		return;
	shutdown(flow->stream[first], SHUT_WR);
	record_ending(flow, !first);
	shutdown(flow->stream[!first], SHUT_WR);
	record_ending(flow, first);
	settle();
	abandon(flow);
}

void stream_reset(struct flow *flow, enum side side)
{
	if (flow->stream[side] < 0)
		return;
	abort_side(flow, side);
	record_ending(flow, !side);
	abandon(flow);
}
