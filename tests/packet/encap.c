// SPDX-License-Identifier: GPL-2.0-only
/* Building VLAN, PPPoE and GRE headers, and checking XDP against them. */
#include "encap.h"

#include <linux/ppp_defs.h>

#define TYPE_AT (ETH_HLEN - 2)

/* What differs between a tunnel's packets. */
struct outer {
	uint32_t from, to, key;
	uint16_t id, fragment, sport, dport;
	uint8_t tos, ttl;
};

void frame_insert(struct frame *frame, uint32_t at, uint32_t size)
{
	assert_in_range(frame->size + size, at + size, sizeof(frame->bytes));
	memmove(frame->bytes + at + size, frame->bytes + at, frame->size - at);
	memset(frame->bytes + at, 0, size);
	frame->size += size;
}

/* RFC 2784, 2890 and 8086. */
static void write_tunnel(struct encap_frame *encap, const struct stack *stack,
			 const struct outer *outer, uint16_t type)
{
	uint8_t *bytes = encap->frame.bytes, *ip = bytes + encap->outer;

	encap->gre = encap->outer + IP_HEADER;
	if (stack->fou) {
		encap->udp = encap->gre;
		encap->gre += 8;
		put16(bytes + encap->udp, outer->sport);
		put16(bytes + encap->udp + 2, outer->dport);
		put16(bytes + encap->udp + 4, encap->frame.size - encap->udp);
	}
	put16(bytes + encap->gre + 2, type);
	if (stack->keyed) {
		bytes[encap->gre] = 0x20;
		put32(bytes + encap->gre + 4, outer->key);
	}
	ip[0] = 0x45;
	ip[1] = outer->tos;
	put16(ip + 2, encap->frame.size - encap->outer);
	put16(ip + 4, outer->id);
	put16(ip + 6, outer->fragment);
	ip[8] = outer->ttl;
	ip[9] = stack->fou ? IPPROTO_UDP : IPPROTO_GRE;
	put32(ip + 12, outer->from);
	put32(ip + 16, outer->to);
	ip_set_checksum(ip, IP_HEADER);
}

/* IEEE 802.1Q and RFC 2516. */
static void write_link(struct encap_frame *encap, const struct stack *stack,
		       uint16_t type)
{
	uint8_t *bytes = encap->frame.bytes;
	uint32_t at = TYPE_AT;

	if (stack->tag) {
		put16(bytes + at, ETH_P_8021Q);
		put16(bytes + at + 2, stack->tag);
		at += 4;
	}
	put16(bytes + at, stack->session ? ETH_P_PPP_SES : type);
	if (!stack->session)
		return;
	encap->pppoe = at + 2;
	bytes[encap->pppoe] = 0x11;
	put16(bytes + encap->pppoe + 2, stack->session);
	put16(bytes + encap->pppoe + 4, encap->frame.size - encap->pppoe - 6);
	put16(bytes + encap->pppoe + 6, type == ETH_P_IP ? PPP_IP : PPP_IPV6);
}

static void encapsulate(struct encap_frame *encap, const struct frame *plain,
			enum link link, const struct outer *outer)
{
	const struct stack *stack = stack_of(link);
	const uint16_t type = get16(plain->bytes + TYPE_AT);

	*encap = (struct encap_frame){
		.frame = *plain,
		.port = stack_port(stack, link),
		.outer = stack->gre ? link_headers(stack) : 0,
		.inner = link_headers(stack) + tunnel_headers(stack),
	};
	frame_insert(&encap->frame, ETH_HLEN, encap->inner - ETH_HLEN);
	if (stack->gre)
		write_tunnel(encap, stack, outer, type);
	write_link(encap, stack, stack->gre ? ETH_P_IP : type);
}

/* For a link with no Ethernet header: the nodes at the ends of its wire. */
static uint32_t near_node(enum link link)
{
	return links[stack_of(link)->gre ? OTHER : link].addr;
}

static uint32_t far_node(enum link link)
{
	return stack_of(link)->session ? CONCENTRATOR : GUEST;
}

void encap_arriving(struct encap_frame *encap, const struct frame *plain,
		    enum link link)
{
	const struct outer outer = { .from = FAR_END,
				     .to = links[OTHER].addr,
				     .key = KEY_IN,
				     .id = 0x4321,
				     .fragment = DONT_FRAGMENT,
				     .sport = 50000,
				     .dport = FOU_PORT_IN,
				     .ttl = 9 };

	encapsulate(encap, plain, link, &outer);
	if (!stack_is_ethernet(stack_of(link)))
		frame_address(&encap->frame, far_node(link), near_node(link));
}

/* As Linux's ip_tunnel_xmit has it. */
static struct outer outer_for(const struct stack *stack,
			      const struct frame *plain, const uint8_t *sent)
{
	const uint8_t *ip = plain->bytes + ETH_HLEN;
	const bool ipv6 = frame_is_ipv6(plain);
	const uint8_t tos = ip_tos(ip), ecn = tos & ECN_FIELD;
	const bool inner_df = !ipv6 && get16(ip + 6) & DONT_FRAGMENT;

	return (struct outer){
		.from = links[OTHER].addr,
		.to = FAR_END,
		.key = KEY_OUT,
		.id = get16(sent + 4),
		.fragment =
			!stack->no_discovery || (inner_df && !stack->ignores_df)
				? DONT_FRAGMENT
				: 0,
		.sport = stack->auto_port ? get16(sent + IP_HEADER)
					  : FOU_SOURCE_PORT,
		.dport = FOU_PORT_OUT,
		.tos = ((stack->inherits_tos ? tos : stack->tos) &
			DIFFSERV_CLASS) |
		       (ecn == CE ? ECT0 : ecn),
		.ttl = stack->ttl ?: ip[ipv6 ? 7 : 8],
	};
}

void encap_leaving(struct encap_frame *encap, const struct frame *plain,
		   const struct frame *sent)
{
	const struct next_hop nexthop =
		next_hop_to(ip_destination(plain->bytes + ETH_HLEN));
	const struct stack *stack = stack_of(nexthop.link);
	const struct outer outer =
		outer_for(stack, plain, sent->bytes + link_headers(stack));

	encapsulate(encap, plain, nexthop.link, &outer);
	frame_address(&encap->frame, near_node(nexthop.link),
		      stack_is_ethernet(stack) ? nexthop.addr
					       : far_node(nexthop.link));
}

struct encap_frame arriving(struct packet packet)
{
	struct encap_frame encap;
	struct frame plain;

	frame_arriving(&plain, &packet);
	encap_arriving(&encap, &plain, packet.link);
	return encap;
}

struct encap_frame with_word(struct encap_frame encap, uint32_t at,
			     uint32_t word)
{
	uint8_t *outer = encap.frame.bytes + encap.outer;

	put16(encap.frame.bytes + at, word);
	if (encap.outer)
		ip_set_checksum(outer, (outer[0] & 0xfU) * 4);
	return encap;
}

struct encap_frame with_added(struct encap_frame encap, uint32_t at, int amount)
{
	return with_word(encap, at,
			 (uint16_t)(get16(encap.frame.bytes + at) + amount));
}

static void fail_test(const char *file, int line)
{
	print_error(
		"at packet %u of this test, with %s inside and %s outside\n",
		env.packets, stack_of(LAN)->name, stack_of(WAN)->name);
	_fail(file, line);
}

struct encap_frame check_offloaded(const char *file, int line,
				   struct encap_frame encap,
				   struct packet wanted)
{
	struct frame plain;
	struct trace trace;

	inject_at_xdp(&trace, &encap.frame, encap.port);
	frame_build(&plain, &wanted);
	encap_leaving(&encap, &plain, &trace.frame);
	if (!hook_did(&trace, XNAT_BY_XDP, packet_length(&wanted), SENT,
		      &encap.frame))
		fail_test(file, line);
	return encap;
}

void check_passed(const char *file, int line, struct encap_frame encap,
		  enum xnat_outcome why)
{
	struct trace trace;

	inject_at_xdp(&trace, &encap.frame, encap.port);
	if (!hook_did(&trace, why, encap.frame.size - ETH_HLEN, PASSED,
		      &encap.frame))
		fail_test(file, line);
}

void expect_encap_exchange(const struct flow *flow)
{
	expect_encap_out(flow, outward(flow));
	expect_encap_in(flow, inward(flow));
}
