// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe serve name=NAME port=PORT
 *
 * Answers each UDP or TCP message "TOKEN" with "TOKEN NAME ADDRESS:PORT": who
 * answers, and whom it sees asking. Prints "ready" once it listens.
 */
#include <arpa/inet.h>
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
static bool answer(int fd, const char *name, bool connected)
{
	char request[MESSAGE_SIZE] = "", reply[MESSAGE_SIZE];
	struct sockaddr_in peer = { 0 };
	struct sockaddr *address = (struct sockaddr *)&peer;
	socklen_t size = sizeof(peer);

	if (connected && getpeername(fd, address, &size))
		return false;
	if (recvfrom(fd, request, sizeof(request) - 1, MSG_DONTWAIT,
		     connected ? NULL : address, connected ? NULL : &size) <= 0)
		return false;
	if (!strcmp(request, GOODBYE))
		return false;
	request[strcspn(request, " \n")] = '\0';
	snprintf(reply, sizeof(reply), "%.32s %.16s %s:%u\n", request, name,
		 inet_ntoa(peer.sin_addr), ntohs(peer.sin_port));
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

	args_done();
	sockets[DATAGRAMS].fd = bound_socket(SOCK_DGRAM, port);
	sockets[LISTENER].fd = bound_socket(SOCK_STREAM, port);
	sockets[DATAGRAMS].events = sockets[LISTENER].events = POLLIN;
	must(listen(sockets[LISTENER].fd, SOCKETS), "listen");
	puts("ready");
	fflush(stdout);

	for (;;) {
		must(poll(sockets, used, -1), "poll");
		if (sockets[DATAGRAMS].revents)
			answer(sockets[DATAGRAMS].fd, name, false);
		for (int i = used - 1; i >= FIRST_CONNECTION; i--) {
			if (sockets[i].revents &&
			    !answer(sockets[i].fd, name, true)) {
				close(sockets[i].fd);
				sockets[i] = sockets[--used];
			}
		}
		if (sockets[LISTENER].revents)
			admit();
	}
}
