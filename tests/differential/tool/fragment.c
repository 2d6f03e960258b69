// SPDX-License-Identifier: GPL-2.0-only
/* Sends a UDP datagram's fragments in any order, or only some of them. */
#include <err.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

#include "../../lib/checksum.h"
#include "traffic.h"

#define FRAGMENT_SIZE 1000

struct udp_datagram {
	struct udphdr udp;
	uint8_t payload[MAX_DATAGRAM];
};

static uint32_t address_sum(uint32_t address)
{
	return (ntohl(address) >> 16) + (ntohl(address) & 0xffff);
}

static void set_checksum(struct udp_datagram *whole, const struct iphdr *ip)
{
	uint16_t size = ntohs(whole->udp.len);
	uint32_t pseudo = address_sum(ip->saddr) + address_sum(ip->daddr) +
			  IPPROTO_UDP + size;
	uint16_t sum = checksum(whole, size, pseudo);

	whole->udp.check = htons(sum ? sum : 0xffff);
}

/* The kernel fills in the IP header's length and checksum. */
static void send_fragment(int fd, struct iphdr ip, struct udp_datagram *whole,
			  int index)
{
	struct sockaddr_in to = { AF_INET, .sin_addr.s_addr = ip.daddr };
	int offset = index * FRAGMENT_SIZE;
	int left = ntohs(whole->udp.len) - offset;
	struct iovec parts[2] = { { &ip, sizeof(ip) } };
	struct msghdr message = { .msg_name = &to,
				  .msg_namelen = sizeof(to),
				  .msg_iov = parts,
				  .msg_iovlen = 2 };

	if (index < 0 || left <= 0)
		errx(EXIT_BROKEN, "there is no fragment %d", index + 1);
	parts[1].iov_base = (uint8_t *)whole + offset;
	parts[1].iov_len = left > FRAGMENT_SIZE ? FRAGMENT_SIZE : left;
	ip.frag_off = htons(offset / 8 | (left > FRAGMENT_SIZE ? IP_MF : 0));
	must(sendmsg(fd, &message, 0), "send a fragment");
}

static uint32_t source_toward(int fd, const struct sockaddr_in *to)
{
	union endpoint local = { .v4 = *to };
	socklen_t size = sizeof(local);

	must(connect(fd, &local.any, size), "connect");
	must(getsockname(fd, &local.any, &size), "getsockname");
	return local.v4.sin_addr.s_addr;
}

void fragments_send(const struct port *from, const struct sockaddr_in *to,
		    const uint8_t *payload, const struct datagram *datagram)
{
	static struct udp_datagram whole;
	struct iphdr ip = { .version = 4,
			    .ihl = 5,
			    .tos = datagram->tos,
			    .id = htons(datagram->id),
			    .ttl = datagram->ttl,
			    .protocol = IPPROTO_UDP,
			    .daddr = to->sin_addr.s_addr };
	int fd;

	whole.udp.source = htons(from->number);
	whole.udp.dest = to->sin_port;
	whole.udp.len = htons(sizeof(whole.udp) + datagram->size);
	whole.udp.check = 0;
	memcpy(whole.payload, payload, datagram->size);

	host_enter(from->host);
	fd = (int)must(socket(AF_INET, SOCK_RAW, IPPROTO_RAW), "raw socket");
	ip.saddr = source_toward(fd, to);
	set_checksum(&whole, &ip);
	for (const char *digit = datagram->order; *digit; digit++) {
		send_fragment(fd, ip, &whole, *digit - '1');
		settle();
	}
	close(fd);
}
