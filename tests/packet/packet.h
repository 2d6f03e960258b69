/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Packets by description. Both what is sent and what is expected are built
 * from scratch, a byte at a time, with nothing of the datapath's.
 */
#pragma once

#include <netinet/in.h>

#include "network.h"

#define IP_HEADER 20
#define IP6_HEADER 40
#define FRAGMENT_HEADER 8
#define PADDED_QUOTE 128
#define MAX_PAYLOAD 4000
#define DIFFSERV_CLASS 0xfc
#define DONT_FRAGMENT 0x4000
#define MORE_FRAGMENTS 0x2000
#define FRAGMENT_OFFSET 0x1fff

enum {
	FIN = 0x01,
	SYN = 0x02,
	RST = 0x04,
	ACK = 0x10,
};

enum {
	ECHO_REPLY = 0,
	UNREACHABLE = 3,
	SOURCE_QUENCH = 4,
	REDIRECT = 5,
	ECHO_REQUEST = 8,
	TIME_EXCEEDED = 11,
	PARAMETER_PROBLEM = 12,
	TIMESTAMP = 13,
	TIMESTAMP_REPLY = 14,
	INFORMATION = 15,
	INFORMATION_REPLY = 16,
	ADDRESS_MASK = 17,
	ADDRESS_MASK_REPLY = 18,
};

enum checksum {
	CHECKSUM_RIGHT,
	CHECKSUM_NONE,
	CHECKSUM_WRONG, /* a bit of the payload flipped on the way */
};

/* An echo's identifier is the port of the host that asks. */
struct endpoint {
	uint32_t addr;
	uint16_t port;
};

struct packet {
	const struct packet *quote; /* an ICMP error's payload */
	const uint8_t *tcp_options;
	enum link link; /* where it arrives */
	enum checksum checksum;
	struct endpoint from, to;
	uint8_t protocol;
	uint8_t ttl;
	uint8_t tos;
	uint8_t options; /* bytes of IP options */
	uint16_t id;
	uint16_t fragment; /* the flags and the offset */
	uint8_t flags; /* TCP's */
	uint8_t tcp_options_size;
	uint8_t type, code; /* ICMP's */
	uint16_t sequence;
	bool no_sequence; /* TCP's is 0 */
	bool answers_ack; /* TCP's is what the others acknowledge, with no window */
	uint16_t payload; /* bytes after the transport header */
	uint16_t filler; /* the payload's first word, to steer a checksum by */
	uint16_t quoted; /* how many bytes of the quote; 0 for all */
	uint8_t extension; /* bytes after a quote padded to 128 (RFC 4884) */
	uint16_t trailer; /* bytes in the frame after the IP packet */
	uint16_t gso_size;
	/* A fragment has only these bytes of what follows the IP header. */
	uint16_t piece_start, piece_size;

	/*
	 * With `ipv6`, ICMP and its echoes stand for ICMPv6's, and `options` is
	 * the size of one extension header.
	 */
	bool ipv6;
	uint8_t options_type;
	uint32_t label;
	const uint8_t *from6, *to6; /* in place of the nodes' addresses */

	/* Defects. Each is absent when 0. */
	const uint8_t *to_mac;
	uint16_t ethertype;
	uint8_t version_ihl;
	uint16_t claimed_length;
	uint16_t cut; /* bytes taken off the end, with the length to match */
	bool bad_ip_checksum;
};

struct frame {
	uint32_t size;
	uint8_t bytes[MAX_PAYLOAD + 256];
};

/* A plain packet, arriving where the route to its sender leads. */
struct packet packet_between(uint8_t protocol, struct endpoint from,
			     struct endpoint to);
/* An error from `sender` to the sender of `quote`, which must outlive it. */
struct packet error_about(const struct packet *quote, uint32_t sender);

/* The `n`th fragment of a datagram that is cut every `size` bytes. */
struct packet fragment_of(struct packet whole, uint16_t size, uint16_t n);

/* Leaves the MACs to frame_address. */
void frame_build(struct frame *frame, const struct packet *packet);
void frame_address(struct frame *frame, uint32_t from, uint32_t to);

uint32_t packet_headers(const struct packet *packet);
uint32_t packet_length(const struct packet *packet);

uint16_t get16(const uint8_t *at);
uint32_t get32(const uint8_t *at);
void put16(uint8_t *at, uint32_t value);
void put32(uint8_t *at, uint32_t value);
/* RFC 1071. */
uint16_t sum(uint32_t total, const uint8_t *bytes, uint32_t size);
/* Sets the checksum of an IP header of `size` bytes. */
void ip_set_checksum(uint8_t *ip, uint32_t size);

bool frame_is_ipv6(const struct frame *frame);
/* These read the IP header of either version. */
uint32_t ip_length(const uint8_t *ip);
uint32_t ip_destination(const uint8_t *ip);
uint8_t ip_tos(const uint8_t *ip);
/* Spends a hop, and takes off the padding. */
void frame_forward(struct frame *frame);

uint16_t pseudo_header_sum(const struct packet *packet);
/* The `filler` or `id` that gives a packet the checksum `wanted`. */
uint16_t filler_for_checksum(struct packet packet, uint16_t wanted);
uint16_t id_for_ip_checksum(struct packet packet, uint16_t wanted);
