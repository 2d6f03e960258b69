// SPDX-License-Identifier: GPL-2.0-only
/* Building frames and their checksums from a description. */
#include "packet.h"

#define IP_OPTION_NOP 1
#define TRAILER_BYTE 0xee
#define ECHO6_REQUEST 128
#define ECHO6_REPLY 129

uint16_t get16(const uint8_t *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

uint32_t get32(const uint8_t *at)
{
	return (uint32_t)get16(at) << 16 | get16(at + 2);
}

void put16(uint8_t *at, uint32_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

void put32(uint8_t *at, uint32_t value)
{
	put16(at, value >> 16);
	put16(at + 2, value);
}

uint16_t sum(uint32_t total, const uint8_t *bytes, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++)
		total += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return (uint16_t)total;
}

void ip_set_checksum(uint8_t *ip, uint32_t size)
{
	put16(ip + 10, 0);
	put16(ip + 10, (uint16_t)~sum(0, ip, size));
}

bool frame_is_ipv6(const struct frame *frame)
{
	return get16(frame->bytes + ETH_HLEN - 2) == ETH_P_IPV6;
}

uint32_t ip_length(const uint8_t *ip)
{
	return ip[0] >> 4 == 6 ? IP6_HEADER + get16(ip + 4) : get16(ip + 2);
}

uint32_t ip_destination(const uint8_t *ip)
{
	return ip[0] >> 4 == 6 ? node_at(ip + 24) : get32(ip + 16);
}

uint8_t ip_tos(const uint8_t *ip)
{
	return ip[0] >> 4 == 6 ? (uint8_t)(get16(ip) >> 4) : ip[1];
}

void frame_forward(struct frame *frame)
{
	uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t length = ip_length(ip) ?: frame->size - ETH_HLEN;

	assert_in_range(length, IP_HEADER, frame->size - ETH_HLEN);
	frame->size = ETH_HLEN + length;
	if (frame_is_ipv6(frame)) {
		ip[7]--;
		return;
	}
	ip[8]--;
	ip_set_checksum(ip, (ip[0] & 0xfU) * 4);
}

struct packet packet_between(uint8_t protocol, struct endpoint from,
			     struct endpoint to)
{
	return (struct packet){
		.link = is_routers(from.addr) ? ROUTER
					      : next_hop_to(from.addr).link,
		.from = from,
		.to = to,
		.protocol = protocol,
		.ttl = 64,
		.id = 0x1234,
		.fragment = DONT_FRAGMENT,
		.flags = ACK,
		.type = ECHO_REQUEST,
		.sequence = 7,
		.payload = 33,
	};
}

struct packet error_about(const struct packet *quote, uint32_t sender)
{
	struct packet error = packet_between(
		IPPROTO_ICMP, (struct endpoint){ .addr = sender }, quote->from);

	error.type = UNREACHABLE;
	error.code = 1;
	error.quote = quote;
	error.ipv6 = quote->ipv6;
	error.to6 = quote->from6;
	return error;
}

static bool has_transport_header(const struct packet *packet)
{
	return !(packet->fragment & FRAGMENT_OFFSET) &&
	       (packet->protocol == IPPROTO_TCP ||
		packet->protocol == IPPROTO_UDP ||
		packet->protocol == IPPROTO_ICMP);
}

static uint32_t network_size(const struct packet *packet)
{
	return (packet->ipv6 ? IP6_HEADER : IP_HEADER) + packet->options;
}

static uint8_t wire_protocol(const struct packet *packet)
{
	return packet->ipv6 && packet->protocol == IPPROTO_ICMP
		       ? IPPROTO_ICMPV6
		       : packet->protocol;
}

static uint8_t wire_type(const struct packet *packet)
{
	if (packet->ipv6 && packet->type == ECHO_REQUEST)
		return ECHO6_REQUEST;
	return packet->ipv6 && packet->type == ECHO_REPLY ? ECHO6_REPLY
							  : packet->type;
}

uint32_t packet_headers(const struct packet *packet)
{
	const uint32_t transport = packet->protocol == IPPROTO_TCP
					   ? 20 + packet->tcp_options_size
					   : 8;

	return network_size(packet) +
	       (has_transport_header(packet) ? transport : 0);
}

static uint32_t payload_size(const struct packet *packet)
{
	if (!packet->quote)
		return packet->payload;
	if (packet->extension)
		return PADDED_QUOTE + packet->extension;
	return packet->quoted
		       ?: packet_headers(packet->quote) +
				  packet->quote->payload;
}

uint32_t packet_length(const struct packet *packet)
{
	if (packet->piece_size)
		return network_size(packet) + packet->ipv6 * FRAGMENT_HEADER +
		       packet->piece_size;
	return packet_headers(packet) + payload_size(packet) - packet->cut;
}

static uint32_t transport_size(const struct packet *packet)
{
	return packet_length(packet) + packet->cut - network_size(packet);
}

struct packet fragment_of(struct packet whole, uint16_t size, uint16_t n)
{
	const uint32_t left = transport_size(&whole) - n * size;

	assert_in_range(left, 1, transport_size(&whole));
	whole.piece_start = n * size;
	whole.piece_size = left < size ? left : size;
	return whole;
}

/* Returns their size. */
static uint32_t write_addresses(uint8_t *at, const struct packet *packet)
{
	if (!packet->ipv6) {
		put32(at, packet->from.addr);
		put32(at + 4, packet->to.addr);
		return 8;
	}
	address6_of(packet->from.addr, at);
	address6_of(packet->to.addr, at + ADDRESS6_SIZE);
	if (packet->from6)
		memcpy(at, packet->from6, ADDRESS6_SIZE);
	if (packet->to6)
		memcpy(at + ADDRESS6_SIZE, packet->to6, ADDRESS6_SIZE);
	return 2 * ADDRESS6_SIZE;
}

uint16_t pseudo_header_sum(const struct packet *packet)
{
	uint8_t addresses[2 * ADDRESS6_SIZE];
	const uint32_t size = write_addresses(addresses, packet);

	return sum(wire_protocol(packet) + transport_size(packet), addresses,
		   size);
}

static uint32_t checksum_offset(const struct packet *packet)
{
	if (packet->protocol == IPPROTO_ICMP)
		return 2;
	return packet->protocol == IPPROTO_TCP ? 16 : 6;
}

static bool is_reply(uint8_t type)
{
	return type == ECHO_REPLY || type == TIMESTAMP_REPLY ||
	       type == INFORMATION_REPLY || type == ADDRESS_MASK_REPLY;
}

static void write_transport_header(uint8_t *l4, const struct packet *packet)
{
	if (packet->protocol == IPPROTO_ICMP) {
		l4[0] = wire_type(packet);
		l4[1] = packet->code;
		if (!packet->quote)
			put16(l4 + 4, is_reply(packet->type)
					      ? packet->to.port
					      : packet->from.port);
		if (packet->extension)
			l4[5] = PADDED_QUOTE / 4;
		put16(l4 + 6, packet->sequence);
		return;
	}
	put16(l4, packet->from.port);
	put16(l4 + 2, packet->to.port);
	if (packet->protocol == IPPROTO_UDP) {
		put16(l4 + 4, transport_size(packet));
		return;
	}
	put32(l4 + 4, packet->no_sequence ? 0 : 0x10000000U + packet->sequence);
	put32(l4 + 8, packet->flags & ACK ? 0x20000000U : 0);
	l4[12] = (uint8_t)((5 + packet->tcp_options_size / 4) << 4);
	l4[13] = packet->flags;
	if (packet->answers_ack)
		put32(l4 + 4, 0x20000000U);
	else
		put16(l4 + 14, 0x7210);
	if (packet->tcp_options)
		memcpy(l4 + 20, packet->tcp_options, packet->tcp_options_size);
}

static void set_transport_checksum(uint8_t *l4, const struct packet *packet)
{
	const uint32_t size = transport_size(packet);
	const uint16_t pseudo = wire_protocol(packet) == IPPROTO_ICMP
					? 0
					: pseudo_header_sum(packet);
	uint16_t checksum = (uint16_t)~sum(pseudo, l4, size);

	/* RFC 768. */
	if (!checksum && packet->protocol == IPPROTO_UDP)
		checksum = 0xffff;
	if (packet->checksum != CHECKSUM_NONE)
		put16(l4 + checksum_offset(packet), checksum);
	if (packet->checksum == CHECKSUM_WRONG)
		l4[size - 1] ^= 0x10;
}

static void write_ipv6(uint8_t *ip, const struct packet *packet)
{
	put32(ip, 6U << 28 | (uint32_t)packet->tos << 20 | packet->label);
	put16(ip + 4,
	      (packet->claimed_length ?: packet_length(packet)) - IP6_HEADER);
	ip[6] = packet->options ? packet->options_type : wire_protocol(packet);
	ip[7] = packet->ttl;
	write_addresses(ip + 8, packet);
	if (packet->options) {
		ip[IP6_HEADER] = wire_protocol(packet);
		ip[IP6_HEADER + 1] = (uint8_t)(packet->options / 8 - 1);
	}
}

static void write_ipv4(uint8_t *ip, const struct packet *packet)
{
	const uint32_t size = network_size(packet);

	ip[0] = packet->version_ihl ?: (uint8_t)(4 << 4 | size / 4);
	ip[1] = packet->tos;
	put16(ip + 2, packet->claimed_length ?: packet_length(packet));
	put16(ip + 4, packet->id);
	put16(ip + 6, packet->fragment);
	ip[8] = packet->ttl;
	ip[9] = packet->protocol;
	write_addresses(ip + 12, packet);
	memset(ip + IP_HEADER, IP_OPTION_NOP, packet->options);
	ip_set_checksum(ip, size);
	ip[10] ^= packet->bad_ip_checksum;
}

/* The payload is in place already. */
static void write_headers(uint8_t *ip, const struct packet *packet)
{
	const uint32_t size = network_size(packet);

	memset(ip, 0, packet_headers(packet));
	(packet->ipv6 ? write_ipv6 : write_ipv4)(ip, packet);
	if (has_transport_header(packet)) {
		write_transport_header(ip + size, packet);
		set_transport_checksum(ip + size, packet);
	}
}

static void write_plain(uint8_t *ip, const struct packet *packet)
{
	uint8_t *payload = ip + packet_headers(packet);

	assert_in_range(packet->payload, 0, MAX_PAYLOAD);
	for (uint32_t i = 0; i < packet->payload; i++)
		payload[i] = (uint8_t)(i * 7 + packet->sequence);
	if (packet->payload >= 2)
		put16(payload, packet->filler);
	write_headers(ip, packet);
}

static void write_fragment_header(uint8_t *ip, const struct packet *piece,
				  bool more)
{
	uint8_t *header = ip + IP6_HEADER;

	assert_int_equal(piece->options, 0);
	put16(ip + 4, packet_length(piece) - IP6_HEADER);
	put16(header, (uint32_t)ip[6] << 8);
	put16(header + 2, piece->piece_start | more);
	put32(header + 4, 0x77000000U | piece->id);
	ip[6] = IPPROTO_FRAGMENT;
}

static void write_piece(uint8_t *ip, const struct packet *piece)
{
	const uint32_t size = network_size(piece);
	struct packet whole = *piece;
	bool more;

	whole.piece_size = 0;
	write_plain(ip, &whole);
	more = piece->piece_start + piece->piece_size < transport_size(&whole);
	memmove(ip + packet_length(piece) - piece->piece_size,
		ip + size + piece->piece_start, piece->piece_size);
	if (piece->ipv6) {
		write_fragment_header(ip, piece, more);
		return;
	}
	put16(ip + 2, packet_length(piece));
	put16(ip + 6, piece->piece_start / 8 | (more ? MORE_FRAGMENTS : 0));
	ip_set_checksum(ip, size);
}

static void write_data(uint8_t *ip, const struct packet *packet)
{
	if (packet->piece_size)
		write_piece(ip, packet);
	else
		write_plain(ip, packet);
}

void frame_build(struct frame *frame, const struct packet *packet)
{
	uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t length = packet_length(packet);

	frame->size = ETH_HLEN + length + packet->trailer;
	assert_in_range(frame->size, ETH_HLEN, sizeof(frame->bytes));
	put16(ip - 2, packet->ethertype
			      ?: packet->ipv6 ? ETH_P_IPV6
					      : ETH_P_IP);
	if (packet->quote) {
		uint8_t *quote = ip + packet_headers(packet);

		memset(quote, 0, PADDED_QUOTE);
		memset(quote + PADDED_QUOTE, TRAILER_BYTE, packet->extension);
		write_data(quote, packet->quote);
		write_headers(ip, packet);
	} else {
		write_data(ip, packet);
	}
	memset(ip + length, TRAILER_BYTE, packet->trailer);
}

void frame_address(struct frame *frame, uint32_t from, uint32_t to)
{
	mac_of(to, frame->bytes);
	mac_of(from, frame->bytes + ETH_ALEN);
}

static uint16_t word_for_checksum(const struct packet *packet, uint32_t offset,
				  uint16_t wanted)
{
	struct frame frame;

	frame_build(&frame, packet);
	return sum((uint16_t)~wanted, frame.bytes + ETH_HLEN + offset, 2);
}

uint16_t filler_for_checksum(struct packet packet, uint16_t wanted)
{
	packet.filler = 0;
	return word_for_checksum(
		&packet, network_size(&packet) + checksum_offset(&packet),
		wanted);
}

uint16_t id_for_ip_checksum(struct packet packet, uint16_t wanted)
{
	packet.id = 0;
	return word_for_checksum(&packet, 10, wanted);
}
