// SPDX-License-Identifier: GPL-2.0-only
/*
 * A baseline in the manner of natd: a process reads each packet from a tun,
 * translates it and writes it back. It knows TCP and UDP, and neither filters
 * nor forgets, so a real one would cost more.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <linux/tcp.h>

#include "datagram.h"

#define PORTS 65536
#define FRAGMENT_BITS 0x3fff

union packet {
	struct {
		struct iphdr ip;
		/* Both begin with the ports. */
		union {
			struct udphdr udp;
			struct tcphdr tcp;
		};
	};
	__u8 bytes[ETH_DATA_LEN];
};

struct endpoint {
	__be32 address;
	__be16 port;
};

/* The inside endpoint behind each outside port, of UDP and of TCP. */
static struct endpoint mappings[2][PORTS];

/* RFC 1624, equation 3. */
static __sum16 checksum_replace(__sum16 check, __u32 from, __u32 to)
{
	return checksum_fold((__u32)(__u16)~check + (__u16)~from +
			     (~from >> 16) + (__u16)to + (to >> 16));
}

static void rewrite(union packet *packet, __be32 *address, __be16 *port,
		    struct endpoint to)
{
	const bool tcp = packet->ip.protocol == IPPROTO_TCP;
	__sum16 *check = tcp ? &packet->tcp.check : &packet->udp.check;

	packet->ip.check =
		checksum_replace(packet->ip.check, *address, to.address);
	if (tcp || *check) {
		*check = checksum_replace(*check, *address, to.address);
		*check = checksum_replace(*check, *port, to.port) ?: 0xffff;
	}
	*address = to.address;
	*port = to.port;
}

/* A host keeps its port if that is free, or else gets the next that is. */
static bool translate_out(union packet *packet, struct endpoint table[PORTS])
{
	const struct endpoint inside = { packet->ip.saddr, packet->udp.source };

	for (__u32 port = bpf_ntohs(inside.port); port < PORTS; port++) {
		if (!table[port].address)
			table[port] = inside;
		if (table[port].address != inside.address ||
		    table[port].port != inside.port)
			continue;
		rewrite(packet, &packet->ip.saddr, &packet->udp.source,
			(struct endpoint){ bpf_htonl(WAN_ADDRESS),
					   bpf_htons((__u16)port) });
		return true;
	}
	return false;
}

static bool translate_in(union packet *packet,
			 const struct endpoint table[PORTS])
{
	const struct endpoint inside = table[bpf_ntohs(packet->udp.dest)];

	if (!inside.address)
		return false;
	rewrite(packet, &packet->ip.daddr, &packet->udp.dest, inside);
	return true;
}

static bool translate(union packet *packet, size_t size)
{
	const bool tcp = packet->ip.protocol == IPPROTO_TCP;

	if (size < sizeof(packet->ip) +
			    (tcp ? sizeof(packet->tcp) : sizeof(packet->udp)) ||
	    packet->ip.version != 4 || packet->ip.ihl != 5 ||
	    packet->ip.frag_off & bpf_htons(FRAGMENT_BITS) ||
	    (!tcp && packet->ip.protocol != IPPROTO_UDP))
		return false;
	if (packet->ip.daddr == bpf_htonl(WAN_ADDRESS))
		return translate_in(packet, mappings[tcp]);
	return translate_out(packet, mappings[tcp]);
}

static int open_tun(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TUN | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR);

	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "cannot make %s", name);
	return fd;
}

int main(int argc, char *argv[])
{
	static union packet packet;
	ssize_t size;
	int tun;

	if (argc != 2)
		errx(2, "usage: TUN");
	tun = open_tun(argv[1]);
	if (daemon(0, 0))
		err(1, "cannot go into the background");
	while ((size = read(tun, &packet, sizeof(packet))) > 0)
		if (translate(&packet, (size_t)size) &&
		    write(tun, &packet, (size_t)size) != size)
			break;
	return 1;
}
