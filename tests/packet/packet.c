// SPDX-License-Identifier: GPL-2.0-only
#include "packet.h"

#define IP_OPTION_NOP 1
#define TRAILER_BYTE 0xee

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

/* RFC 1071. */
static uint16_t sum(uint32_t total, const uint8_t *bytes, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++)
		total += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return (uint16_t)total;
}

void ip_seal(uint8_t *ip, uint32_t size)
{
	put16(ip + 10, 0);
	put16(ip + 10, (uint16_t)~sum(0, ip, size));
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
	return error;
}

static bool has_transport_header(const struct packet *packet)
{
	return !(packet->fragment & FRAGMENT_OFFSET) &&
	       (packet->protocol == IPPROTO_TCP ||
		packet->protocol == IPPROTO_UDP ||
		packet->protocol == IPPROTO_ICMP);
}

uint32_t packet_headers(const struct packet *packet)
{
	const uint32_t transport = packet->protocol == IPPROTO_TCP
					   ? 20 + packet->tcp_options_size
					   : 8;

	return IP_HEADER + packet->options +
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
		return IP_HEADER + packet->options + packet->piece_size;
	return packet_headers(packet) + payload_size(packet) - packet->cut;
}

static uint32_t transport_size(const struct packet *packet)
{
	return packet_length(packet) + packet->cut - IP_HEADER -
	       packet->options;
}

struct packet piece_of(struct packet whole, uint16_t size, uint16_t n)
{
	const uint32_t left = transport_size(&whole) - n * size;

	assert_in_range(left, 1, transport_size(&whole));
	whole.piece_start = n * size;
	whole.piece_size = left < size ? left : size;
	return whole;
}

uint16_t pseudo_header_sum(const struct packet *packet)
{
	uint8_t header[12];

	put32(header, packet->from.addr);
	put32(header + 4, packet->to.addr);
	put16(header + 8, packet->protocol);
	put16(header + 10, transport_size(packet));
	return sum(0, header, sizeof(header));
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
		l4[0] = packet->type;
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
	put16(l4 + 14, 0x7210);
	if (packet->tcp_options)
		memcpy(l4 + 20, packet->tcp_options, packet->tcp_options_size);
}

static void seal_transport(uint8_t *l4, const struct packet *packet)
{
	const uint32_t size = transport_size(packet);
	const uint16_t pseudo = packet->protocol == IPPROTO_ICMP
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

/* The payload is in place already. */
static void write_headers(uint8_t *ip, const struct packet *packet)
{
	const uint32_t size = IP_HEADER + packet->options;

	memset(ip, 0, packet_headers(packet));
	ip[0] = packet->version_ihl ?: (uint8_t)(4 << 4 | size / 4);
	ip[1] = packet->tos;
	put16(ip + 2, packet->claimed_length ?: packet_length(packet));
	put16(ip + 4, packet->id);
	put16(ip + 6, packet->fragment);
	ip[8] = packet->ttl;
	ip[9] = packet->protocol;
	put32(ip + 12, packet->from.addr);
	put32(ip + 16, packet->to.addr);
	memset(ip + IP_HEADER, IP_OPTION_NOP, packet->options);
	ip_seal(ip, size);
	ip[10] ^= packet->bad_ip_checksum;

	if (has_transport_header(packet)) {
		write_transport_header(ip + size, packet);
		seal_transport(ip + size, packet);
	}
}

static void write_plain(uint8_t *ip, const struct packet *packet)
{
	uint8_t *payload = ip + packet_headers(packet);

	assert_in_range(packet->payload, 0, MOST_PAYLOAD);
	for (uint32_t i = 0; i < packet->payload; i++)
		payload[i] = (uint8_t)(i * 7 + packet->sequence);
	if (packet->payload >= 2)
		put16(payload, packet->filler);
	write_headers(ip, packet);
}

static void write_piece(uint8_t *ip, const struct packet *piece)
{
	const uint32_t size = IP_HEADER + piece->options;
	struct packet whole = *piece;
	bool more;

	whole.piece_size = 0;
	write_plain(ip, &whole);
	more = piece->piece_start + piece->piece_size < transport_size(&whole);
	memmove(ip + size, ip + size + piece->piece_start, piece->piece_size);
	put16(ip + 2, packet_length(piece));
	put16(ip + 6, piece->piece_start / 8 | (more ? MORE_FRAGMENTS : 0));
	ip_seal(ip, size);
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
	put16(ip - 2, packet->ethertype ?: ETH_P_IP);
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
		&packet, IP_HEADER + packet.options + checksum_offset(&packet),
		wanted);
}

uint16_t id_for_ip_checksum(struct packet packet, uint16_t wanted)
{
	packet.id = 0;
	return word_for_checksum(&packet, 10, wanted);
}
