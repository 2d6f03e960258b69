// SPDX-License-Identifier: GPL-2.0-only
#include "wrapped.h"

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
static void write_tunnel(struct wrapped *wrapped, const struct stack *stack,
			 const struct outer *outer, uint16_t type)
{
	uint8_t *bytes = wrapped->frame.bytes, *ip = bytes + wrapped->outer;

	wrapped->gre = wrapped->outer + IP_HEADER;
	if (stack->fou) {
		wrapped->udp = wrapped->gre;
		wrapped->gre += 8;
		put16(bytes + wrapped->udp, outer->sport);
		put16(bytes + wrapped->udp + 2, outer->dport);
		put16(bytes + wrapped->udp + 4,
		      wrapped->frame.size - wrapped->udp);
	}
	put16(bytes + wrapped->gre + 2, type);
	if (stack->keyed) {
		bytes[wrapped->gre] = 0x20;
		put32(bytes + wrapped->gre + 4, outer->key);
	}
	ip[0] = 0x45;
	ip[1] = outer->tos;
	put16(ip + 2, wrapped->frame.size - wrapped->outer);
	put16(ip + 4, outer->id);
	put16(ip + 6, outer->fragment);
	ip[8] = outer->ttl;
	ip[9] = stack->fou ? IPPROTO_UDP : IPPROTO_GRE;
	put32(ip + 12, outer->from);
	put32(ip + 16, outer->to);
	ip_seal(ip, IP_HEADER);
}

/* IEEE 802.1Q and RFC 2516. */
static void write_link(struct wrapped *wrapped, const struct stack *stack,
		       uint16_t type)
{
	uint8_t *bytes = wrapped->frame.bytes;
	uint32_t at = TYPE_AT;

	if (stack->tag) {
		put16(bytes + at, ETH_P_8021Q);
		put16(bytes + at + 2, stack->tag);
		at += 4;
	}
	put16(bytes + at, stack->session ? ETH_P_PPP_SES : type);
	if (!stack->session)
		return;
	wrapped->pppoe = at + 2;
	bytes[wrapped->pppoe] = 0x11;
	put16(bytes + wrapped->pppoe + 2, stack->session);
	put16(bytes + wrapped->pppoe + 4,
	      wrapped->frame.size - wrapped->pppoe - 6);
	put16(bytes + wrapped->pppoe + 6, type == ETH_P_IP ? PPP_IP : PPP_IPV6);
}

static void wrap(struct wrapped *wrapped, const struct frame *plain,
		 enum link link, const struct outer *outer)
{
	const struct stack *stack = stack_of(link);
	const uint16_t type = get16(plain->bytes + TYPE_AT);

	*wrapped = (struct wrapped){
		.frame = *plain,
		.port = stack_port(stack, link),
		.outer = stack->gre ? link_headers(stack) : 0,
		.inner = link_headers(stack) + tunnel_headers(stack),
	};
	frame_insert(&wrapped->frame, ETH_HLEN, wrapped->inner - ETH_HLEN);
	if (stack->gre)
		write_tunnel(wrapped, stack, outer, type);
	write_link(wrapped, stack, stack->gre ? ETH_P_IP : type);
}

/* For a link with no Ethernet header: the stations at the ends of its wire. */
static uint32_t near_station(enum link link)
{
	return links[stack_of(link)->gre ? OTHER : link].addr;
}

static uint32_t far_station(enum link link)
{
	return stack_of(link)->session ? CONCENTRATOR : GUEST;
}

void wrap_arriving(struct wrapped *wrapped, const struct frame *plain,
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

	wrap(wrapped, plain, link, &outer);
	if (!stack_is_ethernet(stack_of(link)))
		frame_address(&wrapped->frame, far_station(link),
			      near_station(link));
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

void wrap_leaving(struct wrapped *wrapped, const struct frame *plain,
		  const struct frame *sent)
{
	const struct next_hop hop =
		next_hop_to(ip_destination(plain->bytes + ETH_HLEN));
	const struct stack *stack = stack_of(hop.link);
	const struct outer outer =
		outer_for(stack, plain, sent->bytes + link_headers(stack));

	wrap(wrapped, plain, hop.link, &outer);
	frame_address(&wrapped->frame, near_station(hop.link),
		      stack_is_ethernet(stack) ? hop.addr
					       : far_station(hop.link));
}

struct wrapped arriving(struct packet packet)
{
	struct wrapped wrapped;
	struct frame plain;

	frame_arriving(&plain, &packet);
	wrap_arriving(&wrapped, &plain, packet.link);
	return wrapped;
}

struct wrapped with_word(struct wrapped wrapped, uint32_t at, uint32_t word)
{
	uint8_t *outer = wrapped.frame.bytes + wrapped.outer;

	put16(wrapped.frame.bytes + at, word);
	if (wrapped.outer)
		ip_seal(outer, (outer[0] & 0xfU) * 4);
	return wrapped;
}

struct wrapped with_added(struct wrapped wrapped, uint32_t at, int amount)
{
	return with_word(wrapped, at,
			 (uint16_t)(get16(wrapped.frame.bytes + at) + amount));
}

static void give_up(const char *file, int line)
{
	print_error(
		"at packet %u of this test, with %s inside and %s outside\n",
		stage.trips, stack_of(LAN)->name, stack_of(WAN)->name);
	_fail(file, line);
}

struct wrapped check_carried(const char *file, int line, struct wrapped wrapped,
			     struct packet wanted)
{
	struct frame plain;
	struct trip trip;

	travel_to_xdp(&trip, &wrapped.frame, wrapped.port);
	frame_build(&plain, &wanted);
	wrap_leaving(&wrapped, &plain, &trip.frame);
	if (!hook_did(&trip, XNAT_BY_XDP, packet_length(&wanted), SENT,
		      &wrapped.frame))
		give_up(file, line);
	return wrapped;
}

void check_passed(const char *file, int line, struct wrapped wrapped,
		  enum xnat_outcome why)
{
	struct trip trip;

	travel_to_xdp(&trip, &wrapped.frame, wrapped.port);
	if (!hook_did(&trip, why, wrapped.frame.size - ETH_HLEN, KEPT,
		      &wrapped.frame))
		give_up(file, line);
}

void expect_wrapped_exchange(const struct flow *flow)
{
	expect_wrapped_out(flow, outward(flow));
	expect_wrapped_in(flow, inward(flow));
}
