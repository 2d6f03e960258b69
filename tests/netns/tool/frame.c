// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe frame dev=NAME smac=MAC dmac=MAC src=ADDRESS dst=ADDRESS [NAME=VALUE...]
 *
 * Sends Ethernet frames made from scratch, the same bytes every time.
 *
 *   proto=udp     udp, tcp, icmp or a number
 *   sport= dport= ports; for ICMP, sport is the echo identifier
 *   flags=A       TCP flags, out of FSRPA; seq=1 and ack=1 go with them
 *   type=8        ICMP type
 *   size=18       bytes of payload
 *   ttl=64 tos=0  as in the IP header
 *   frag=0        its flags and offset: 0x4000 is DF, 0x2000 MF
 *   options=0     words of IP options
 *   nosum=0       1 leaves the UDP checksum out
 *   flaw=         ip-sum, l4-sum, long, short, version or header
 *   error=TYPE    send instead an ICMP error that quotes the packet, with
 *                 code=0 and from=ADDRESS
 *   flows=1       how many frames, on consecutive source ports
 *   rounds=1      how often to send them all
 *   gap=0         microseconds from one frame to the next
 *   start=NOW     when the first is due, in microseconds since the epoch
 */
#include <err.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include "probe.h"

#define MAX_PAYLOAD 1472
#define MAX_OPTIONS 10
/* A sleep ends too vaguely for two senders to meet: spin for the last of it. */
#define SPIN_MICROSECONDS 300

struct recipe {
	struct in_addr src, dst, from;
	long protocol, sport, dport, seq, ack, type, size;
	long ttl, tos, frag, options, nosum, error, code;
	const char *flags, *flaw;
};

union packet {
	struct iphdr ip;
	uint8_t bytes[2048];
};

/* RFC 1071. `sum` is what a pseudo-header adds. */
static uint16_t checksum(const void *data, size_t length, uint32_t sum)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

static uint32_t halves(struct in_addr address)
{
	return (ntohl(address.s_addr) >> 16) + (ntohl(address.s_addr) & 0xffff);
}

static int has_flaw(const struct recipe *r, const char *flaw)
{
	return !strcmp(r->flaw, flaw);
}

static uint8_t tcp_flags(const char *letters)
{
	static const char by_bit[] = "FSRPA";
	uint8_t flags = 0;

	for (int bit = 0; by_bit[bit]; bit++)
		if (strchr(letters, by_bit[bit]))
			flags |= 1 << bit;
	return flags;
}

static size_t write_transport(void *at, const struct recipe *r)
{
	size_t header = r->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : 8;
	size_t length = header + r->size;
	uint32_t flaw = has_flaw(r, "l4-sum");
	uint32_t pseudo =
		halves(r->src) + halves(r->dst) + r->protocol + length + flaw;
	struct icmphdr *icmp = at;
	struct tcphdr *tcp = at;
	struct udphdr *udp = at;

	memset((uint8_t *)at + header, 'x', r->size);
	if (r->protocol == IPPROTO_ICMP) {
		icmp->type = r->type;
		icmp->un.echo.id = htons(r->sport);
		icmp->checksum = checksum(at, length, flaw);
		return length;
	}
	udp->source = htons(r->sport);
	udp->dest = htons(r->dport);
	if (r->protocol == IPPROTO_TCP) {
		tcp->th_seq = htonl(r->seq);
		tcp->th_ack = htonl(r->ack);
		tcp->th_off = header / 4;
		tcp->th_flags = tcp_flags(r->flags);
		tcp->th_win = htons(8192);
		tcp->th_sum = checksum(at, length, pseudo);
	} else {
		udp->len = htons(length);
		udp->check = r->nosum ? 0 : checksum(at, length, pseudo);
	}
	return length;
}

static size_t write_ip(struct iphdr *ip, const struct recipe *r, size_t payload)
{
	size_t header = sizeof(*ip) + r->options * 4;
	size_t claimed = header + payload;

	if (has_flaw(r, "long"))
		claimed += 100;
	if (has_flaw(r, "short"))
		claimed = header - 4;
	*ip = (struct iphdr){
		.version = has_flaw(r, "version") ? 5 : 4,
		.ihl = has_flaw(r, "header") ? 4 : header / 4,
		.tos = r->tos,
		.tot_len = htons(claimed),
		.id = htons(1),
		.frag_off = htons(r->frag),
		.ttl = r->ttl,
		.protocol = r->protocol,
		.saddr = r->src.s_addr,
		.daddr = r->dst.s_addr,
	};
	memset(ip + 1, IPOPT_NOP, r->options * 4);
	ip->check = checksum(ip, header, has_flaw(r, "ip-sum"));
	return header + payload;
}

static size_t write_packet(uint8_t *at, const struct recipe *r)
{
	uint8_t *transport = at + sizeof(struct iphdr) + r->options * 4;

	return write_ip((struct iphdr *)at, r, write_transport(transport, r));
}

static size_t write_error(union packet *packet, const struct recipe *quoted)
{
	struct icmphdr *icmp = (struct icmphdr *)(&packet->ip + 1);
	size_t length =
		sizeof(*icmp) + write_packet((uint8_t *)(icmp + 1), quoted);
	struct recipe outer = { .src = quoted->from,
				.dst = quoted->src,
				.protocol = IPPROTO_ICMP,
				.ttl = 64,
				.flaw = "" };

	icmp->type = quoted->error;
	icmp->code = quoted->code;
	icmp->checksum = checksum(icmp, length, 0);
	return write_ip(&packet->ip, &outer, length);
}

static void send_frame(int fd, struct ethhdr *ethernet, const struct recipe *r)
{
	union packet packet = { .bytes = { 0 } };
	size_t length = r->error ? write_error(&packet, r)
				 : write_packet(packet.bytes, r);
	struct iovec parts[] = { { ethernet, sizeof(*ethernet) },
				 { &packet, length } };

	must(writev(fd, parts, 2), "send");
}

static long protocol_number(const char *name)
{
	if (!strcmp(name, "udp"))
		return IPPROTO_UDP;
	if (!strcmp(name, "tcp"))
		return IPPROTO_TCP;
	if (!strcmp(name, "icmp"))
		return IPPROTO_ICMP;
	return strtol(name, NULL, 0);
}

static struct recipe read_recipe(void)
{
	struct recipe r = {
		.src = arg_address("src", NULL),
		.dst = arg_address("dst", NULL),
		.from = arg_address("from", "0.0.0.0"),
		.protocol = protocol_number(arg_text("proto", "udp")),
		.sport = arg_number("sport", 4000),
		.dport = arg_number("dport", 7),
		.flags = arg_text("flags", "A"),
		.seq = arg_number("seq", 1),
		.ack = arg_number("ack", 1),
		.type = arg_number("type", ICMP_ECHO),
		.size = arg_number("size", 18),
		.ttl = arg_number("ttl", 64),
		.tos = arg_number("tos", 0),
		.frag = arg_number("frag", 0),
		.options = arg_number("options", 0),
		.nosum = arg_number("nosum", 0),
		.flaw = arg_text("flaw", ""),
		.error = arg_number("error", 0),
		.code = arg_number("code", 0),
	};

	if (r.size < 0 || r.size > MAX_PAYLOAD || r.options < 0 ||
	    r.options > MAX_OPTIONS)
		errx(EXIT_BROKEN, "size= or options= is out of range");
	return r;
}

static void read_mac(const char *name, unsigned char *mac)
{
	if (!ether_aton_r(arg_text(name, NULL), (struct ether_addr *)mac))
		errx(EXIT_BROKEN, "%s= is not a MAC address", name);
}

static int open_device(const char *name)
{
	struct sockaddr_ll device = { .sll_family = AF_PACKET,
				      .sll_ifindex =
					      (int)if_nametoindex(name) };
	int fd = (int)must(socket(AF_PACKET, SOCK_RAW, 0), "socket");

	must(bind(fd, (struct sockaddr *)&device, sizeof(device)), name);
	return fd;
}

static long microseconds(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return now.tv_sec * 1000000 + now.tv_usec;
}

static void wait_until(long due)
{
	long left;

	while ((left = due - microseconds()) > 0)
		if (left > SPIN_MICROSECONDS)
			usleep(left - SPIN_MICROSECONDS);
}

int frame(void)
{
	struct ethhdr ethernet = { .h_proto = htons(ETH_P_IP) };
	struct recipe recipe = read_recipe();
	int fd = open_device(arg_text("dev", NULL));
	long start = arg_number("start", microseconds());
	long rounds = arg_number("rounds", 1);
	long flows = arg_number("flows", 1);
	long gap = arg_number("gap", 0);
	long first = recipe.sport;

	read_mac("smac", ethernet.h_source);
	read_mac("dmac", ethernet.h_dest);
	args_done();
	for (long i = 0; i < rounds * flows; i++) {
		recipe.sport = first + i % flows;
		wait_until(start + i * gap);
		send_frame(fd, &ethernet, &recipe);
	}
	return 0;
}
