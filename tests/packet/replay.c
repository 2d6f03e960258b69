// SPDX-License-Identifier: GPL-2.0-only
/* Capturing reinjected fragments on a packet socket. */
#include "replay.h"

#include <arpa/inet.h>
#include <poll.h>

#include <linux/if_packet.h>

static int tap = -1;

bool replay_listen(void)
{
	tap = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL));
	if (tap < 0)
		print_error(
			"cannot open a packet socket, which takes CAP_NET_RAW: %s\n",
			strerror(errno));
	return tap >= 0;
}

bool replay_take(struct frame *frame, int ms)
{
	struct pollfd waiting = { .fd = tap, .events = POLLIN };

	while (poll(&waiting, 1, ms) > 0) {
		struct sockaddr_ll from = {};
		socklen_t from_size = sizeof(from);
		const ssize_t size =
			recvfrom(tap, frame->bytes, sizeof(frame->bytes), 0,
				 (struct sockaddr *)&from, &from_size);

		must(size);
		frame->size = (uint32_t)size;
		if (from.sll_pkttype == PACKET_OUTGOING)
			continue;
		for (int link = 0; link < OTHER; link++)
			if ((uint32_t)from.sll_ifindex == links[link].ifindex)
				return true;
	}
	return false;
}

void replay_forget(void)
{
	struct frame frame;

	while (replay_take(&frame, 0))
		;
}
