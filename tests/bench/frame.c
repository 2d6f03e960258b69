// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "frame.h"

/*
 * No two LAN endpoints share a port, so no NAT has to search for one. When
 * the ports run out, the same endpoints talk to the next remote address.
 */
#define ENDPOINTS 60000
#define PORTS_PER_HOST 60
#define FIRST_PORT 1024

static const struct ethhdr to_router = {
	.h_dest = { 0x02, 0, 0, 0, 0x01, 0x01 },
	.h_source = { 0x02, 0, 0, 0, 0x01, 0x02 },
	.h_proto = bpf_htons(ETH_P_IP),
};

void frame_build(struct frame *frame, __u32 flow, __u32 size)
{
	__u32 endpoint = flow % ENDPOINTS;
	__u32 host = LAN_PREFIX + 1 + endpoint / PORTS_PER_HOST;
	__u32 remote = FIRST_REMOTE + flow / ENDPOINTS;
	__u16 ip_length = (__u16)(size - ETH_HLEN);
	__u16 udp_length = (__u16)(ip_length - sizeof(struct iphdr));
	__u16 port = (__u16)(FIRST_PORT + endpoint);
	union datagram datagram = {
		.ip.version = 4,
		.ip.ihl = 5,
		.ip.tot_len = bpf_htons(ip_length),
		.ip.ttl = 64,
		.ip.protocol = IPPROTO_UDP,
		.ip.saddr = bpf_htonl(host),
		.ip.daddr = bpf_htonl(remote),
		.udp.source = bpf_htons(port),
		.udp.dest = bpf_htons(REMOTE_PORT),
		.udp.len = bpf_htons(udp_length),
	};

	datagram.ip.check = datagram_ip_checksum(&datagram);
	/* On the wire, zero would mean that there is no checksum. */
	datagram.udp.check = datagram_udp_checksum(&datagram) ?: 0xffff;
	frame->ethernet = to_router;
	frame->datagram = datagram;
}

enum arrival frame_judge(const struct frame *frame, size_t size)
{
	union datagram datagram = frame->datagram;

	if (size < offsetof(struct frame, payload) ||
	    frame->ethernet.h_proto != bpf_htons(ETH_P_IP))
		return ARRIVAL_UNRELATED;
	return datagram_judge(&datagram);
}

void frame_reverse(struct frame *frame)
{
	struct ethhdr ethernet = frame->ethernet;
	union datagram datagram = frame->datagram;

	memcpy(frame->ethernet.h_dest, ethernet.h_source, ETH_ALEN);
	memcpy(frame->ethernet.h_source, ethernet.h_dest, ETH_ALEN);
	datagram_reverse(&datagram);
	frame->datagram = datagram;
}
