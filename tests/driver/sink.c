// SPDX-License-Identifier: GPL-2.0-only
/*
 * sink TAP
 *
 * Checks each frame that the board sends there. For each line of stdin it prints
 * its counts, with every frame that had come by then. "clear" zeroes them first.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "frames.h"

#define GRE_BYTES 4
#define ECHO_REQUEST 8
#define NETCONSOLE_PORT 6666
#define FRAGMENT_BITS 0x3fff

static struct {
	/* Intact datagrams: with the TTL that they were sent with, or one less. */
	unsigned int frames, routed;
	/* Of those. */
	unsigned int encapped, tagged, tunnelled, translated;
	/* After a later one of the same action and TTL; after any later one. */
	unsigned int reordered, overtaken;
	unsigned int damaged;
	/* The size of the last mark. */
	unsigned int mark;
	/* Whole echo requests that had datagrams both before and after them. */
	unsigned int pings, pings_so_far;
	__u32 next, next_of[ACTIONS][2];
} seen;

static bool is_intact(const struct datagram *datagram, size_t size)
{
	if (size < sizeof(*datagram) || size != ntohs(datagram->ip.tot_len) ||
	    udp_checksum(datagram, size))
		return false;
	for (size_t i = 0; i < size - sizeof(*datagram); i++)
		if (datagram->rest[i] != filler(datagram->number, i))
			return false;
	return true;
}

static bool is_late(__u32 *next, __u32 number)
{
	if (number < *next)
		return true;
	*next = number + 1;
	return false;
}

/* Returns whether it is an intact datagram, and no mark. */
static bool take_datagram(const struct datagram *datagram, size_t size)
{
	const unsigned int action = ntohs(datagram->udp.dest) - FIRST_PORT;
	const unsigned int hops = FIRST_TTL - datagram->ip.ttl;

	if (!is_intact(datagram, size) || action >= ACTIONS || hops > 1) {
		seen.damaged++;
		return false;
	}
	if (action == ACTION_MARK) {
		seen.mark = size + ETH_HLEN;
		return false;
	}
	seen.frames += !hops;
	seen.routed += hops;
	seen.translated += datagram->saddr != datagram->ip.saddr ||
			   datagram->daddr != datagram->ip.daddr;
	seen.reordered +=
		is_late(&seen.next_of[action][hops], datagram->number);
	seen.overtaken += is_late(&seen.next, datagram->number);
	seen.pings = seen.pings_so_far;
	return true;
}

/* The same, for what follows the Ethernet header. */
static bool take_ip(const __u8 *bytes, size_t size)
{
	const struct iphdr *ip = (const void *)bytes;
	const size_t outer = sizeof(*ip) + GRE_BYTES;
	const bool tunnelled = size > outer && ip->protocol == IPPROTO_GRE &&
			       size == ntohs(ip->tot_len) &&
			       !checksum(ip, sizeof(*ip), 0);

	if (tunnelled) {
		bytes += outer;
		size -= outer;
		ip = (const void *)bytes;
	}
	if (size <= sizeof(*ip) || checksum(ip, sizeof(*ip), 0)) {
		seen.damaged++;
	} else if (ip->protocol == IPPROTO_UDP) {
		if (((const struct datagram *)ip)->udp.dest ==
		    htons(NETCONSOLE_PORT))
			return false;
		seen.tunnelled += tunnelled;
		return take_datagram((const void *)bytes, size);
	} else if (ip->protocol == IPPROTO_ICMP && seen.next) {
		seen.pings_so_far += bytes[sizeof(*ip)] == ECHO_REQUEST &&
				     !(ntohs(ip->frag_off) & FRAGMENT_BITS);
	}
	return false;
}

static bool is_encapped(const __u8 *bytes, size_t size)
{
	const struct encap *encap = (const void *)bytes;

	if (size < sizeof(*encap) + ETH_HLEN ||
	    encap->eth.h_proto != htons(ENCAP_TYPE))
		return false;
	for (size_t i = 0; i < sizeof(encap->filler); i++)
		if (encap->filler[i] != ENCAP_FILLER)
			return false;
	return true;
}

static void take_frame(const __u8 *bytes, size_t size, bool tagged)
{
	const bool encapped = is_encapped(bytes, size);
	const size_t skip = encapped ? ENCAP_BYTES : 0;
	const struct ethhdr *eth = (const void *)(bytes + skip);

	if (eth->h_proto != htons(ETH_P_IP)) {
		seen.damaged += eth->h_proto != htons(ETH_P_ARP);
	} else if (take_ip(bytes + skip + ETH_HLEN, size - skip - ETH_HLEN)) {
		seen.encapped += encapped;
		seen.tagged += tagged;
	}
}

/* The kernel takes a VLAN tag out of the frame, and reports it beside. */
static bool receive(int fd)
{
	static _Alignas(struct datagram) __u8 bytes[4096];
	_Alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(struct tpacket_auxdata))];
	/* Two bytes in, the IP header is aligned. */
	struct iovec part = { bytes + 2, sizeof(bytes) - 2 };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	const ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT);
	struct tpacket_auxdata extra;

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size < ETH_HLEN)
		err(1, "receiving");
	memcpy(&extra, CMSG_DATA((struct cmsghdr *)control), sizeof(extra));
	take_frame(part.iov_base, size, extra.tp_status & TP_STATUS_VLAN_VALID);
	return true;
}

/* The buffer holds the longest flood, should this process not run meanwhile. */
static int listen_on(const char *name)
{
	const int fd = socket(AF_PACKET, SOCK_RAW, 0), on = 1, room = 128 << 20;
	const struct sockaddr_ll tap = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = (int)if_nametoindex(name),
	};

	if (fd < 0 || !tap.sll_ifindex ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    setsockopt(fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on,
		       sizeof(on)) ||
	    bind(fd, (const struct sockaddr *)&tap, sizeof(tap)))
		err(1, "%s", name);
	return fd;
}

static bool answer(void)
{
	char line[16];

	if (!fgets(line, sizeof(line), stdin))
		return false;
	if (!strcmp(line, "clear\n"))
		memset(&seen, 0, sizeof(seen));
	printf("{\"frames\": %u, \"routed\": %u, \"encapped\": %u, \"tagged\": %u, "
	       "\"tunnelled\": %u, \"translated\": %u, \"reordered\": %u, "
	       "\"overtaken\": %u, \"damaged\": %u, \"mark\": %u, \"pings\": %u}\n",
	       seen.frames, seen.routed, seen.encapped, seen.tagged,
	       seen.tunnelled, seen.translated, seen.reordered, seen.overtaken,
	       seen.damaged, seen.mark, seen.pings);
	return !fflush(stdout);
}

int main(int argc, char **argv)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .events = POLLIN } };

	if (argc != 2)
		errx(2, "usage: TAP");
	fds[1].fd = listen_on(argv[1]);
	do {
		if (poll(fds, 2, -1) < 0)
			err(1, "waiting");
		while (receive(fds[1].fd))
			;
	} while (!fds[0].revents || answer());
	return 0;
}
