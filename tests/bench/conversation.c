// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <linux/tcp.h>

#include "conversation.h"

#define HOSTS 40
#define SERVERS 250
#define PORTS 60000
#define FIRST_PORT 1024
/* Coprime with PORTS, so that ports come in a scattered order. */
#define PORT_STRIDE 37081ULL
#define DNS_PORT 53
#define DONT_FRAGMENT 0x4000

/* Linux's, in a SYN: an MSS of 1460, SACK, timestamps and a window scale. */
static const __u8 syn_options[] = { 2, 4, 0x05, 0xb4, 4, 2, 8, 10, 0, 0,
				    0, 1, 0,	0,    0, 0, 1, 3,  3, 7 };

struct packet {
	struct iphdr ip;
	union {
		struct udphdr udp;
		struct {
			struct tcphdr tcp;
			__u8 options[sizeof(syn_options)];
		};
		__u8 bytes[ETH_DATA_LEN - sizeof(struct iphdr)];
	};
};

struct conversation conversation_start(__u32 number, __u8 protocol,
				       __u16 server_port)
{
	const __u16 port = (__u16)(FIRST_PORT + number * PORT_STRIDE % PORTS);
	/* A household has one resolver. */
	const __u32 server = server_port == DNS_PORT ? 0 : number % SERVERS;

	return (struct conversation){
		.protocol = protocol,
		.client = { bpf_htonl(LAN_PREFIX + 1 + number % HOSTS),
			    bpf_htons(port) },
		.server = { bpf_htonl(FIRST_REMOTE + server),
			    bpf_htons(server_port) },
		.sequence = { number << 12, ~number << 12 },
	};
}

static __u32 sum_of(const void *bytes, size_t size)
{
	const __u8 *byte = bytes;
	__u32 sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? byte[i] : (__u32)byte[i] << 8;
	return sum;
}

static __u16 ip_checksum(const struct packet *packet)
{
	return bpf_htons(
		checksum_fold(sum_of(&packet->ip, sizeof(packet->ip))));
}

static __u16 transport_checksum(const struct packet *packet)
{
	const __u32 size = bpf_ntohs(packet->ip.tot_len) - sizeof(packet->ip);

	return bpf_htons(checksum_fold(
		sum_of(&packet->ip.saddr, sizeof(__be32)) +
		sum_of(&packet->ip.daddr, sizeof(__be32)) +
		packet->ip.protocol + size + sum_of(packet->bytes, size)));
}

static size_t header_size(__u8 protocol, const struct turn *turn)
{
	if (protocol == IPPROTO_UDP)
		return sizeof(struct udphdr);
	return sizeof(struct tcphdr) +
	       (turn->flags & SYN ? sizeof(syn_options) : 0);
}

static void tcp_fill(struct packet *packet,
		     const struct conversation *conversation,
		     const struct turn *turn)
{
	struct tcphdr *tcp = &packet->tcp;

	tcp->seq = bpf_htonl(conversation->sequence[turn->from]);
	if (turn->flags & ACK)
		tcp->ack_seq = bpf_htonl(conversation->sequence[!turn->from]);
	tcp_flag_word(tcp) =
		bpf_htonl((__u32)header_size(IPPROTO_TCP, turn) << 26 |
			  (__u32)turn->flags << 16 | 0xffff);
	if (turn->flags & SYN)
		memcpy(packet->options, syn_options, sizeof(syn_options));
	tcp->check = transport_checksum(packet);
}

static struct packet packet_between(const struct conversation *conversation,
				    const struct turn *turn, __u16 id,
				    struct endpoint client, __u8 ttl)
{
	const struct endpoint ends[PARTIES] = { client, conversation->server };
	const size_t size =
		header_size(conversation->protocol, turn) + turn->payload;
	struct packet packet;

	memset(&packet, 0, sizeof(packet));
	packet.ip = (struct iphdr){
		.version = 4,
		.ihl = 5,
		.tot_len = bpf_htons((__u16)(sizeof(packet.ip) + size)),
		.id = bpf_htons(id),
		.frag_off = bpf_htons(DONT_FRAGMENT),
		.ttl = ttl,
		.protocol = conversation->protocol,
		.saddr = ends[turn->from].addr,
		.daddr = ends[!turn->from].addr,
	};
	packet.ip.check = ip_checksum(&packet);
	packet.udp.source = ends[turn->from].port;
	packet.udp.dest = ends[!turn->from].port;
	if (conversation->protocol == IPPROTO_TCP) {
		tcp_fill(&packet, conversation, turn);
	} else {
		packet.udp.len = bpf_htons((__u16)size);
		packet.udp.check = transport_checksum(&packet) ?: 0xffff;
	}
	return packet;
}

size_t conversation_build(const struct conversation *conversation,
			  const struct turn *turn, __u16 id,
			  __u8 frame[ETH_FRAME_LEN])
{
	const __u8 net = turn->from == CLIENT ? 1 : 2;
	const struct ethhdr ethernet = {
		.h_dest = { 0x02, 0, 0, 0, net, 0x01 },
		.h_source = { 0x02, 0, 0, 0, net, 0x02 },
		.h_proto = bpf_htons(ETH_P_IP),
	};
	const struct packet packet =
		packet_between(conversation, turn, id,
			       turn->from == CLIENT ? conversation->client
						    : conversation->outside,
			       IPDEFTTL);
	const size_t size = ETH_HLEN + bpf_ntohs(packet.ip.tot_len);

	memcpy(frame, &ethernet, ETH_HLEN);
	memcpy(frame + ETH_HLEN, &packet, sizeof(packet));
	return size < ETH_ZLEN ? ETH_ZLEN : size;
}

__u16 frame_id(const __u8 frame[ETH_FRAME_LEN])
{
	struct iphdr ip;

	memcpy(&ip, frame + ETH_HLEN, sizeof(ip));
	return bpf_ntohs(ip.id);
}

enum arrival conversation_receive(struct conversation *conversation,
				  const struct turn *turn,
				  const __u8 frame[ETH_FRAME_LEN], size_t size)
{
	struct packet got, wanted;
	size_t length;

	memcpy(&got, frame + ETH_HLEN, sizeof(got));
	if (turn->from == CLIENT && !conversation->outside.addr)
		conversation->outside =
			(struct endpoint){ got.ip.saddr, got.udp.source };
	wanted = packet_between(conversation, turn, frame_id(frame),
				turn->from == CLIENT ? conversation->outside
						     : conversation->client,
				IPDEFTTL - 1);
	length = bpf_ntohs(wanted.ip.tot_len);
	conversation->sequence[turn->from] +=
		turn->payload + !!(turn->flags & (SYN | FIN));
	if (size < ETH_HLEN + length || memcmp(&got, &wanted, length) != 0)
		return ARRIVAL_DAMAGED;
	return conversation->outside.addr == bpf_htonl(WAN_ADDRESS)
		       ? ARRIVAL_TRANSLATED
		       : ARRIVAL_UNTRANSLATED;
}
