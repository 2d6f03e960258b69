// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe frame dev=NAME smac=MAC dmac=MAC src=ADDRESS dst=ADDRESS [NAME=VALUE...]
 *
 * Sends Ethernet frames made from scratch, the same bytes every time.
 *
 *   proto=udp     udp, tcp, icmp or a number
 *   sport= dport= ports; for ICMP, sport is the echo identifier
 *   flags=A       TCP flags, out of FSRPA; seq=1 and ack=1 go with them
 *   mss=0         TCP's option, if not 0, after nops=0 bytes of padding
 *   type=8        ICMP type
 *   size=18       bytes of payload, which is fill=x repeated
 *   ttl=64 tos=0  as in the IP header
 *   id=1          its identification; ids=N goes round N consecutive ones
 *   frag=0        its flags and offset: 0x4000 is DF, 0x2000 MF
 *   pieces=       cut the packet for an MTU of 1500 and send these fragments,
 *                 a digit each: 210 is three in reverse
 *   options=0     words of IP options
 *   nosum=0       1 leaves the UDP checksum out
 *   flaw=         ip-sum, l4-sum, long, short, version or header
 *   tags=         VLAN tags from the outermost, a letter each: q is 802.1Q and
 *                 a 802.1ad, both for VLAN 0 with priority 5; v is VLAN 7
 *   error=TYPE    send instead an ICMP error that quotes the packet, with
 *                 code=0 and from=ADDRESS
 *   flows=1       how many frames, on consecutive source ports
 *   rounds=1      how often to send them all
 *   gap=0         microseconds from one frame to the next
 *   start=NOW     when the first is due, in microseconds since the epoch
 *
 * With IPv6 addresses it sends UDP or TCP, whole or in pieces=, and takes
 *
 *   extension=    the type of an empty extension header: 0, 43 or 60
 */
#include <err.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../../lib/checksum.h"
#include "probe.h"

#define MAX_PAYLOAD 8000
#define MAX_OPTIONS 10
#define MAX_NOPS 4
#define MAX_TAGS 8
#define MSS_OPTIONS_SIZE (MAX_NOPS + TCPOLEN_MAXSEG)
#define PIECE_SIZE 1480
#define PIECE_SIZE_6 1448
#define NO_EXTENSION (-1)
/* A sleep ends too vaguely for two senders to meet: spin for the last of it. */
#define SPIN_MICROSECONDS 300

struct recipe {
	union endpoint src, dst, from;
	long protocol, sport, dport, seq, ack, mss, nops, type, size;
	long ttl, tos, id, frag, options, nosum, error, code, extension;
	const char *flags, *flaw, *fill, *pieces, *tags;
};

union packet {
	struct iphdr ip;
	struct ip6_hdr ip6;
	uint8_t bytes[MAX_PAYLOAD + 256];
};

static int is_ipv6(const union endpoint *address)
{
	return address->any.sa_family == AF_INET6;
}

static uint32_t sum_of(const union endpoint *address)
{
	uint16_t inverse = is_ipv6(address)
				   ? checksum(&address->v6.sin6_addr, 16, 0)
				   : checksum(&address->v4.sin_addr, 4, 0);

	return 0xffff - inverse;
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

static size_t transport_header_size(const struct recipe *r)
{
	if (r->protocol != IPPROTO_TCP)
		return 8;
	return sizeof(struct tcphdr) + (r->mss ? MSS_OPTIONS_SIZE : 0);
}

static void write_mss(uint8_t *at, const struct recipe *r)
{
	uint8_t option[] = { TCPOPT_MAXSEG, TCPOLEN_MAXSEG, r->mss >> 8,
			     r->mss & 0xff };

	memset(at, TCPOPT_NOP, MSS_OPTIONS_SIZE);
	memcpy(at + r->nops, option, sizeof(option));
}

static size_t write_transport(void *at, const struct recipe *r)
{
	size_t header = transport_header_size(r);
	size_t length = header + r->size;
	uint32_t flaw = has_flaw(r, "l4-sum");
	uint32_t pseudo =
		sum_of(&r->src) + sum_of(&r->dst) + r->protocol + length + flaw;
	struct icmphdr *icmp = at;
	struct tcphdr *tcp = at;
	struct udphdr *udp = at;

	for (long i = 0; i < r->size; i++)
		((char *)at)[header + i] = r->fill[i % strlen(r->fill)];
	if (r->protocol == IPPROTO_ICMP) {
		icmp->type = r->type;
		icmp->un.echo.id = htons(r->sport);
		icmp->checksum = htons(checksum(at, length, flaw));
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
		if (r->mss)
			write_mss((uint8_t *)(tcp + 1), r);
		tcp->th_sum = htons(checksum(at, length, pseudo));
	} else {
		udp->len = htons(length);
		udp->check = r->nosum ? 0 : htons(checksum(at, length, pseudo));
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
		.id = htons(r->id),
		.frag_off = htons(r->frag),
		.ttl = r->ttl,
		.protocol = r->protocol,
		.saddr = r->src.v4.sin_addr.s_addr,
		.daddr = r->dst.v4.sin_addr.s_addr,
	};
	memset(ip + 1, IPOPT_NOP, r->options * 4);
	ip->check = htons(checksum(ip, header, has_flaw(r, "ip-sum")));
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
				.id = 1,
				.flaw = "" };

	icmp->type = quoted->error;
	icmp->code = quoted->code;
	icmp->checksum = htons(checksum(icmp, length, 0));
	return write_ip(&packet->ip, &outer, length);
}

static size_t write_piece(union packet *packet, const struct recipe *whole,
			  size_t index)
{
	union packet transport = { .bytes = { 0 } };
	size_t length = write_transport(transport.bytes, whole);
	size_t offset = index * PIECE_SIZE;
	struct recipe piece = *whole;

	if (offset >= length || whole->options)
		errx(EXIT_BROKEN, "pieces= does not fit the packet");
	length -= offset;
	piece.frag = offset / 8;
	if (length > PIECE_SIZE) {
		length = PIECE_SIZE;
		piece.frag |= IP_MF;
	}
	memcpy(&packet->ip + 1, transport.bytes + offset, length);
	return write_ip(&packet->ip, &piece, length);
}

/* `piece` is a digit of pieces=, or 0 for the whole packet. */
static size_t write_ipv6(union packet *packet, const struct recipe *r,
			 char piece)
{
	union packet transport = { .bytes = { 0 } };
	size_t length = write_transport(transport.bytes, r);
	size_t offset = piece ? (size_t)(piece - '0') * PIECE_SIZE_6 : 0;
	/* With the rest of it zero, this is also any other empty header. */
	struct ip6_frag extension = { .ip6f_nxt = r->protocol };
	long type = piece ? IPPROTO_FRAGMENT : r->extension;
	size_t extra = type == NO_EXTENSION ? 0 : sizeof(extension);
	uint8_t *payload = packet->bytes + sizeof(packet->ip6);

	if (offset >= length)
		errx(EXIT_BROKEN, "pieces= does not fit the packet");
	length -= offset;
	if (piece) {
		extension.ip6f_ident = htonl(r->id);
		extension.ip6f_offlg = htons(offset | (length > PIECE_SIZE_6));
		length = length > PIECE_SIZE_6 ? PIECE_SIZE_6 : length;
	}
	packet->ip6.ip6_flow = htonl(6 << 28 | r->tos << 20);
	packet->ip6.ip6_plen = htons(extra + length);
	packet->ip6.ip6_nxt = extra ? type : r->protocol;
	packet->ip6.ip6_hlim = r->ttl;
	packet->ip6.ip6_src = r->src.v6.sin6_addr;
	packet->ip6.ip6_dst = r->dst.v6.sin6_addr;
	memcpy(payload, &extension, extra);
	memcpy(payload + extra, transport.bytes + offset, length);
	return sizeof(packet->ip6) + extra + length;
}

static size_t write_any(union packet *packet, const struct recipe *r,
			char piece)
{
	if (is_ipv6(&r->dst))
		return write_ipv6(packet, r, piece);
	if (piece)
		return write_piece(packet, r, piece - '0');
	return r->error ? write_error(packet, r)
			: write_packet(packet->bytes, r);
}

static size_t write_tags(uint32_t *tags, const char *letters)
{
	for (size_t i = 0; letters[i]; i++) {
		const uint32_t type =
			letters[i] == 'a' ? ETH_P_8021AD : ETH_P_8021Q;

		tags[i] = htonl(type << 16 | (letters[i] == 'v' ? 7 : 5 << 13));
	}
	return strlen(letters) * sizeof(*tags);
}

static void send_frame(int fd, struct ethhdr *ethernet, const struct recipe *r,
		       union packet *packet, size_t length)
{
	uint32_t tags[MAX_TAGS];
	struct iovec parts[] = {
		{ ethernet, ETH_ALEN + ETH_ALEN },
		{ tags, write_tags(tags, r->tags) },
		{ &ethernet->h_proto, sizeof(ethernet->h_proto) },
		{ packet, length },
	};

	/* On a busy machine, the ring of a veth with XDP can be full. */
	for (int tries = 0; tries < 1000; tries++) {
		if (writev(fd, parts, 4) >= 0)
			return;
		if (errno != ENOBUFS)
			break;
		usleep(1000);
	}
	must(-1, "send");
}

static void send_packet(int fd, struct ethhdr *ethernet, const struct recipe *r)
{
	union packet packet = { .bytes = { 0 } };

	for (const char *digit = r->pieces; *digit; digit++)
		send_frame(fd, ethernet, r, &packet,
			   write_any(&packet, r, *digit));
	if (!*r->pieces)
		send_frame(fd, ethernet, r, &packet, write_any(&packet, r, 0));
}

static struct recipe read_recipe(void)
{
	struct recipe r = {
		.src = arg_address("src", NULL),
		.dst = arg_address("dst", NULL),
		.from = arg_address("from", "0.0.0.0"),
		.protocol = arg_protocol("udp"),
		.sport = arg_number("sport", 4000),
		.dport = arg_number("dport", 7),
		.flags = arg_text("flags", "A"),
		.seq = arg_number("seq", 1),
		.ack = arg_number("ack", 1),
		.mss = arg_number("mss", 0),
		.nops = arg_number("nops", 0),
		.type = arg_number("type", ICMP_ECHO),
		.size = arg_number("size", 18),
		.fill = arg_text("fill", "x"),
		.ttl = arg_number("ttl", 64),
		.tos = arg_number("tos", 0),
		.id = arg_number("id", 1),
		.frag = arg_number("frag", 0),
		.pieces = arg_text("pieces", ""),
		.tags = arg_text("tags", ""),
		.options = arg_number("options", 0),
		.nosum = arg_number("nosum", 0),
		.flaw = arg_text("flaw", ""),
		.error = arg_number("error", 0),
		.code = arg_number("code", 0),
		.extension = arg_number("extension", NO_EXTENSION),
	};

	if (r.size < 0 || r.size > MAX_PAYLOAD || r.options < 0 ||
	    r.options > MAX_OPTIONS || r.nops < 0 || r.nops > MAX_NOPS ||
	    !*r.fill || strlen(r.tags) > MAX_TAGS)
		errx(EXIT_BROKEN, "bad size=, options=, nops=, fill= or tags=");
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
	struct recipe recipe = read_recipe();
	struct ethhdr ethernet = {
		.h_proto = htons(is_ipv6(&recipe.dst) ? ETH_P_IPV6 : ETH_P_IP)
	};
	int fd = open_device(arg_text("dev", NULL));
	long start = arg_number("start", microseconds());
	long rounds = arg_number("rounds", 1);
	long flows = arg_number("flows", 1);
	long gap = arg_number("gap", 0);
	long ids = arg_number("ids", 1);
	long first_port = recipe.sport, first_id = recipe.id;

	read_mac("smac", ethernet.h_source);
	read_mac("dmac", ethernet.h_dest);
	args_done();
	for (long i = 0; i < rounds * flows; i++) {
		recipe.sport = first_port + i % flows;
		recipe.id = first_id + i % ids;
		wait_until(start + i * gap);
		send_packet(fd, &ethernet, &recipe);
	}
	return 0;
}
