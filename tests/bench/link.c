// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <string.h>
#include <sys/socket.h>
#include <linux/if_packet.h>

#include "link.h"
#include "meter.h"

/* The router script configures the same. */
#define VLAN_ID 7
#define SESSION_ID 0x1234
#define TUNNEL_KEY 2048
#define TUNNEL_TTL 64
#define TUNNEL_NET 0xcb007100U /* 203.0.113.0/24 */

#define PPPOE_VERSION_AND_TYPE 0x1100
#define PPP_IPV4 0x0021
#define GRE_HAS_KEY 0x2000
#define DONT_FRAGMENT 0x4000
#define TAG_SIZE 4
#define MACS_SIZE offsetof(struct ethhdr, h_proto)

/* The last byte of each end's MAC address, and of its tunnel address. */
enum end {
	END_ROUTER = 1,
	END_METER,
};

struct wire {
	size_t size;
	__u8 bytes[2 * ETH_FRAME_LEN];
};

static void put(struct wire *wire, const void *bytes, size_t size)
{
	memcpy(&wire->bytes[wire->size], bytes, size);
	wire->size += size;
}

static void put_word(struct wire *wire, __u16 value)
{
	__be16 word = bpf_htons(value);

	put(wire, &word, sizeof(word));
}

static void put_mac(struct wire *wire, const struct link *link, enum end end)
{
	const __u8 mac[ETH_ALEN] = { 0x02, 0, 0, 0, link->net, (__u8)end };

	put(wire, mac, sizeof(mac));
}

static void put_pppoe(struct wire *wire, __u16 length)
{
	put_word(wire, ETH_P_8021Q);
	put_word(wire, VLAN_ID);
	put_word(wire, ETH_P_PPP_SES);
	put_word(wire, PPPOE_VERSION_AND_TYPE);
	put_word(wire, SESSION_ID);
	put_word(wire, (__u16)(length + sizeof(__be16)));
	put_word(wire, PPP_IPV4);
}

static void put_gre(struct wire *wire, __u16 length, enum end from, enum end to,
		    __be16 id)
{
	const __be32 key = bpf_htonl(TUNNEL_KEY);
	union datagram outer = {
		.ip.version = 4,
		.ip.ihl = 5,
		.ip.tot_len = bpf_htons((__u16)(length + MAX_LINK_OVERHEAD)),
		.ip.id = id,
		.ip.frag_off = bpf_htons(DONT_FRAGMENT),
		.ip.ttl = TUNNEL_TTL,
		.ip.protocol = IPPROTO_GRE,
		.ip.saddr = bpf_htonl(TUNNEL_NET + from),
		.ip.daddr = bpf_htonl(TUNNEL_NET + to),
	};

	outer.ip.check = datagram_ip_checksum(&outer);
	put_word(wire, ETH_P_IP);
	put(wire, &outer.ip, sizeof(outer.ip));
	put_word(wire, GRE_HAS_KEY);
	put_word(wire, ETH_P_IP);
	put(wire, &key, sizeof(key));
}

/* All that precedes a packet of @length bytes. The sender is free to pick @id. */
static void put_headers(struct wire *wire, const struct link *link,
			enum end from, __u16 length, __be16 id)
{
	enum end to = from == END_ROUTER ? END_METER : END_ROUTER;

	put_mac(wire, link, to);
	put_mac(wire, link, from);
	if (link->framing == FRAMING_PPPOE)
		put_pppoe(wire, length);
	else if (link->framing == FRAMING_GRE)
		put_gre(wire, length, from, to, id);
	else
		put_word(wire, ETH_P_IP);
}

struct link link_open(const char *tap, enum framing framing, __u8 net)
{
	struct link link = { meter_socket(tap, ETH_P_ALL), framing, net };
	const int on = 1;

	if (setsockopt(link.fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)))
		err(1, "cannot ask for the VLAN tags on %s", tap);
	return link;
}

void link_send(const struct link *link, const struct frame *frame, __u32 size,
	       __u32 copies)
{
	__u16 length = (__u16)(size - ETH_HLEN);
	struct wire wire = { 0 };

	put_headers(&wire, link, END_METER, length, 0);
	put(&wire, (const __u8 *)frame + ETH_HLEN, length);
	for (__u32 i = 0; i < copies; i++)
		if (send(link->fd, wire.bytes, wire.size, 0) < 0)
			err(1, "cannot send");
}

/* The kernel has taken any VLAN tag out of the frame: this puts it back. */
static void read_wire(int fd, struct wire *wire)
{
	struct tpacket_auxdata extra;
	_Alignas(struct cmsghdr) __u8 control[CMSG_SPACE(sizeof(extra))];
	__u8 bytes[sizeof(wire->bytes) - TAG_SIZE];
	struct iovec vector = { bytes, sizeof(bytes) };
	struct msghdr message = { .msg_iov = &vector,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(fd, &message, 0);

	if (size < ETH_HLEN || !message.msg_controllen)
		err(1, "cannot receive");
	memcpy(&extra, CMSG_DATA((struct cmsghdr *)control), sizeof(extra));

	put(wire, bytes, MACS_SIZE);
	if (extra.tp_status & TP_STATUS_VLAN_VALID) {
		put_word(wire, extra.tp_vlan_tpid);
		put_word(wire, extra.tp_vlan_tci);
	}
	put(wire, &bytes[MACS_SIZE], (size_t)size - MACS_SIZE);
}

bool link_receive(const struct link *link, struct frame *frame, __u32 size)
{
	__u16 length = (__u16)(size - ETH_HLEN);
	struct wire wire = { 0 }, expected = { 0 };
	struct iphdr outer;

	read_wire(link->fd, &wire);
	memcpy(&outer, &wire.bytes[ETH_HLEN], sizeof(outer));
	put_headers(&expected, link, END_ROUTER, length, outer.id);
	if (wire.size != expected.size + length ||
	    memcmp(wire.bytes, expected.bytes, expected.size) != 0)
		return false;

	frame->ethernet = (struct ethhdr){ .h_proto = bpf_htons(ETH_P_IP) };
	memcpy((__u8 *)frame + ETH_HLEN, &wire.bytes[expected.size], length);
	return true;
}
