// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe serve name=NAME port=PORT [proto=NUMBER] [ipv6=1]
 * probe dial name=NAME port=PORT dst=ADDRESS dport=PORT
 *
 * Answers each UDP or TCP message "TOKEN" with "TOKEN NAME ADDRESS:PORT": who
 * answers, and whom it sees asking. Prints "ready" once it listens. With
 * proto=, that protocol takes the place of UDP. dial does not listen: it makes
 * one TCP connection, and answers on that.
 */
#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

enum {
	DATAGRAMS,
	LISTENER,
	FIRST_CONNECTION,
	SOCKETS = 512
};

static struct pollfd sockets[SOCKETS];
static int used = FIRST_CONNECTION;

/* Returns false when the peer has finished. */
static bool answer(int fd, int protocol, const char *name)
{
	char request[MESSAGE_SIZE], reply[MESSAGE_SIZE];
	char host[INET6_ADDRSTRLEN] = "";
	union endpoint peer = { .v6 = { 0 } };
	struct sockaddr *address = &peer.any;
	bool connected = protocol == IPPROTO_TCP;
	socklen_t size = sizeof(peer);

	if (connected && getpeername(fd, address, &size))
		return false;
	if (receive(fd, protocol, MSG_DONTWAIT, request,
		    connected ? NULL : &peer) <= 0)
		return false;
	if (!strcmp(request, GOODBYE))
		return false;
	request[strcspn(request, " \n")] = '\0';
	getnameinfo(address, size, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	snprintf(reply, sizeof(reply), "%.24s %.16s %s:%u\n", request, name,
		 host, ntohs(peer.v4.sin_port));
	return sendto(fd, reply, strlen(reply), MSG_NOSIGNAL, address, size) >
	       0;
}

static void admit(void)
{
	int fd = (int)must(accept(sockets[LISTENER].fd, NULL, NULL), "accept");

	if (used < SOCKETS)
		sockets[used++] = (struct pollfd){ .fd = fd, .events = POLLIN };
	else
		close(fd);
}

int serve(void)
{
	const char *name = arg_text("name", NULL);
	long port = arg_number("port", 7);
	int protocol = arg_protocol("udp");
	int family = arg_number("ipv6", 0) ? AF_INET6 : AF_INET;

	args_done();
	sockets[DATAGRAMS].fd = bound_socket(family, protocol, port);
	sockets[LISTENER].fd = bound_socket(family, IPPROTO_TCP, port);
	sockets[DATAGRAMS].events = sockets[LISTENER].events = POLLIN;
	must(listen(sockets[LISTENER].fd, SOCKETS), "listen");
	puts("ready");
	fflush(stdout);

	for (;;) {
		must(poll(sockets, used, -1), "poll");
		if (sockets[DATAGRAMS].revents)
			answer(sockets[DATAGRAMS].fd, protocol, name);
		for (int i = used - 1; i >= FIRST_CONNECTION; i--) {
			if (sockets[i].revents &&
			    !answer(sockets[i].fd, IPPROTO_TCP, name)) {
				close(sockets[i].fd);
				sockets[i] = sockets[--used];
			}
		}
		if (sockets[LISTENER].revents)
			admit();
	}
}

int dial(void)
{
	union endpoint peer = arg_destination();
	struct pollfd line = { .events = POLLIN };
	const char *name = arg_text("name", NULL);

	line.fd = bound_socket(peer.any.sa_family, IPPROTO_TCP,
			       arg_number("port", 7));
	args_done();
	must(connect(line.fd, &peer.any, sizeof(peer)), "connect");
	do
		must(poll(&line, 1, -1), "poll");
	while (answer(line.fd, IPPROTO_TCP, name));
	return 0;
}
