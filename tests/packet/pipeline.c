// SPDX-License-Identifier: GPL-2.0-only
/* Running a frame through the programs with BPF_PROG_TEST_RUN. */
#include "pipeline.h"

#include <arpa/inet.h>

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>

#include <xnat/pending.h>

#include "clock.h"
#include "router.h"

/* One segment that holds any packet. The fast path declines all GSO. */
#define WHOLE_PACKET 0x8000

struct test_env env;

static void address_leaving(struct frame *frame, uint32_t to)
{
	const struct next_hop nexthop = next_hop_to(to);

	frame_address(frame, links[nexthop.link].addr, nexthop.addr);
}

void frame_leaving(struct frame *frame, const struct packet *packet)
{
	frame_build(frame, packet);
	address_leaving(frame, packet->to.addr);
}

void frame_arriving(struct frame *frame, const struct packet *packet)
{
	if (packet->link == ROUTER) {
		frame_leaving(frame, packet);
		return;
	}
	frame_build(frame, packet);
	frame_address(frame, next_hop_to(packet->from.addr).addr,
		      links[packet->link].addr);
	if (packet->to_mac)
		memcpy(frame->bytes, packet->to_mac, ETH_ALEN);
}

void frame_print(const char *label, const struct frame *frame, uint32_t from)
{
	print_error("%6s, %4u bytes:", label, frame->size);
	for (uint32_t i = from; i < frame->size && i < from + 96; i++)
		print_error("%s%02x", i % 2 ? "" : " ", frame->bytes[i]);
	print_error("\n");
}

bool frames_match(const struct frame *got, const struct frame *wanted)
{
	uint32_t same = 0;

	while (same < got->size && same < wanted->size &&
	       got->bytes[same] == wanted->bytes[same])
		same++;
	if (same == got->size && same == wanted->size)
		return true;
	print_error("the frames differ at byte %u; from byte %u on:\n", same,
		    same / 96 * 96);
	frame_print("got", got, same / 96 * 96);
	frame_print("wanted", wanted, same / 96 * 96);
	return false;
}

static int run(int fd, struct frame *frame, void *context, uint32_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame->bytes,
		    .data_size_in = frame->size, .data_out = frame->bytes,
		    .data_size_out = sizeof(frame->bytes), .ctx_in = context,
		    .ctx_size_in = size, .ctx_out = context,
		    .ctx_size_out = size);

	must(bpf_prog_test_run_opts(fd, &options));
	frame->size = options.data_size_out;
	return (int)options.retval;
}

static int run_xdp(struct frame *frame, uint32_t port)
{
	struct xdp_md context = { .data_end = frame->size,
				  .ingress_ifindex = port };
	const struct frame before = *frame;
	const int action = run(env.encap ? router.programs->encap.fd
					 : router.programs->xdp.fd,
			       frame, &context, sizeof(context));

	if (action == XDP_REDIRECT || action == XDP_DROP)
		return action;
	assert_int_equal(action, XDP_PASS);
	if (!frames_match(frame, &before))
		fail_msg("XDP changed a packet that it passed");
	return action;
}

enum link link_of_source(const struct frame *frame)
{
	return next_hop_to(get32(frame->bytes + ETH_ALEN + 2)).link;
}

static int run_egress(struct trace *trace, struct __sk_buff *skb,
		      enum link link)
{
	skb->ifindex = links[link].ifindex;
	skb->gso_size = trace->packet.gso_size;
	skb->wire_len = 0;
	return run(router.programs->tc.egress_fd, &trace->frame, skb,
		   sizeof(*skb));
}

static enum verdict verdict_of(int action)
{
	if (action == TC_ACT_SHOT)
		return DROPPED;
	assert_int_equal(action, TC_ACT_UNSPEC);
	return SENT;
}

static enum verdict egress(struct trace *trace, struct __sk_buff *skb)
{
	const enum link link = link_of_source(&trace->frame);
	int action;

	if (link == OTHER)
		return SENT;
	action = run_egress(trace, skb, link);
	if (action != TC_ACT_REDIRECT)
		return verdict_of(action);
	/* The error goes back the way that the packet came. */
	assert_in_range(trace->packet.link, LAN, LAN2);
	assert_int_equal(run_egress(trace, skb, trace->packet.link),
			 TC_ACT_UNSPEC);
	return REFUSED;
}

static bool is_routable(uint32_t addr)
{
	const uint32_t first = addr >> 24;

	return first && first != 127 && first < 224 && !is_routers(addr);
}

static bool is_global6(const uint8_t *address)
{
	return address[0] >> 5 == 1 && !is_routers(node_at(address));
}

static bool is_for_forwarding(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;

	if (!frame_is_ipv6(frame))
		return is_routable(get32(ip + 12)) &&
		       is_routable(get32(ip + 16)) && ip[8] > 1;
	return ip[0] >> 4 == 6 && ETH_HLEN + ip_length(ip) <= frame->size &&
	       is_global6(ip + 8) && is_global6(ip + 24) && ip[7] > 1;
}

static bool kernel_forwards(struct frame *frame, const struct packet *packet)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;
	const uint32_t to = ip_destination(ip);
	const uint32_t length = ip_length(ip) ?: frame->size - ETH_HLEN;
	const uint32_t largest =
		packet->gso_size ? packet_headers(packet) + packet->gso_size
				 : length;

	if (packet->to_mac || packet->ethertype || !is_for_forwarding(frame) ||
	    largest > links[next_hop_to(to).link].mtu || env.firewall_refuses)
		return false;
	frame_forward(frame);
	address_leaving(frame, to);
	return true;
}

/*
 * A fragment takes the helpers anyway, and the kernel may get its clone. With
 * GSO, an IPv6 length of 0 would mean more than 64 KiB.
 */
static bool may_pose_as_gso(const struct frame *frame)
{
	const uint8_t *ip = frame->bytes + ETH_HLEN;

	if (frame_is_ipv6(frame))
		return ip[6] != IPPROTO_FRAGMENT && get16(ip + 4);
	return !(get16(ip + 6) & (MORE_FRAGMENTS | FRAGMENT_OFFSET));
}

static int run_ingress(struct frame *frame, struct __sk_buff *skb)
{
	int action;

	if (env.path == PATH_TC_HELPERS && !skb->gso_size &&
	    may_pose_as_gso(frame))
		skb->gso_size = WHOLE_PACKET;
	action = run(router.programs->tc.ingress_fd, frame, skb, sizeof(*skb));
	env.mark = skb->mark;
	return action;
}

static enum verdict run_all_hooks(struct trace *trace)
{
	const struct packet *packet = &trace->packet;
	struct __sk_buff skb = { .gso_size = packet->gso_size };
	int action = TC_ACT_UNSPEC;

	if (packet->link == ROUTER)
		return egress(trace, &skb);
	skb.ifindex = skb.ingress_ifindex = links[packet->link].ifindex;
	if (packet->link != OTHER) {
		const int verdict =
			env.path == PATH_XDP
				? run_xdp(&trace->frame,
					  links[packet->link].ifindex)
				: XDP_PASS;

		if (verdict != XDP_PASS)
			return verdict == XDP_DROP ? DROPPED : SENT;
		action = run_ingress(&trace->frame, &skb);
	}
	if (action == TC_ACT_REDIRECT)
		return egress(trace, &skb);
	if (action != TC_ACT_UNSPEC)
		return verdict_of(action);
	skb.mark |= env.firewall_mark;
	return kernel_forwards(&trace->frame, packet) ? egress(trace, &skb)
						      : PASSED;
}

/* What ingress would have left for a packet that the kernel has only forwarded. */
static uint32_t digest_of(const uint8_t *ip)
{
	return ip[0] >> 4 == 6
		       ? header_digest(OFFLOAD_TAG,
				       htonl(get32(ip) & 0x0fcfffff), ip[7])
		       : header_digest(OFFLOAD_TAG, ip[1], ip[8]);
}

static enum verdict run_from_kernel(struct trace *trace)
{
	struct __sk_buff skb = { .ingress_ifindex =
					 links[trace->packet.link].ifindex };

	skb.cb[XNAT_TAG_WORD] = digest_of(trace->frame.bytes + ETH_HLEN);
	address_leaving(&trace->frame,
			get32(trace->frame.bytes + ETH_HLEN + 16));
	return egress(trace, &skb);
}

static enum verdict run_xdp_only(struct trace *trace)
{
	const int verdict = run_xdp(&trace->frame, trace->hook);

	if (verdict == XDP_PASS)
		return PASSED;
	return verdict == XDP_DROP ? DROPPED : SENT;
}

static enum verdict verdict_at_hook(int action)
{
	if (action == TC_ACT_REDIRECT)
		return SENT;
	return action == TC_ACT_UNSPEC ? PASSED : verdict_of(action);
}

static enum verdict run_ingress_only(struct trace *trace)
{
	struct __sk_buff skb = { .ifindex = trace->hook,
				 .ingress_ifindex = trace->hook };

	return verdict_at_hook(run_ingress(&trace->frame, &skb));
}

static enum verdict run_egress_only(struct trace *trace)
{
	struct __sk_buff skb = { .ifindex = trace->hook,
				 .ingress_ifindex =
					 links[trace->packet.link].ifindex };

	skb.cb[XNAT_TAG_WORD] = digest_of(trace->frame.bytes);
	return verdict_at_hook(run(router.programs->tc.egress_fd, &trace->frame,
				   &skb, sizeof(skb)));
}

static void subtract(struct xnat_count *counts, const struct xnat_count *before,
		     size_t size)
{
	for (size_t i = 0; i < size; i++) {
		counts[i].packets -= before[i].packets;
		counts[i].bytes -= before[i].bytes;
	}
}

static void record(struct trace *trace, enum verdict (*go)(struct trace *trace))
{
	struct counters before;

	env.packets++;
	env.mark = 0;
	must(counters_read(&router.maps, &before));
	time_freeze();
	trace->verdict = go(trace);
	time_note_overrun();
	must(counters_read(&router.maps, &trace->counted));
	subtract(trace->counted.outcome, before.outcome,
		 ARRAY_SIZE(before.outcome));
	subtract(trace->counted.group, before.group, ARRAY_SIZE(before.group));
	if (trace->verdict == DROPPED &&
	    (trace->counted.outcome[XNAT_FRAGMENT_HELD].packets ||
	     trace->counted.outcome[XNAT_FRAGMENT_REPLAYED].packets))
		trace->verdict = STOLEN;
}

void inject(struct trace *trace, const struct packet *packet)
{
	trace->packet = *packet;
	frame_arriving(&trace->frame, packet);
	record(trace, run_all_hooks);
}

void inject_frame(struct trace *trace, const struct frame *frame,
		  enum link from)
{
	*trace = (struct trace){ .packet.link = from, .frame = *frame };
	record(trace, run_all_hooks);
}

void inject_from_kernel(struct trace *trace, const struct frame *frame,
			enum link from)
{
	*trace = (struct trace){ .packet.link = from, .frame = *frame };
	record(trace, run_from_kernel);
}

void inject_at_xdp(struct trace *trace, const struct frame *frame,
		   uint32_t port)
{
	*trace = (struct trace){ .hook = port, .frame = *frame };
	record(trace, run_xdp_only);
}

void inject_at_ingress(struct trace *trace, const struct frame *frame,
		       enum link link)
{
	*trace = (struct trace){ .hook = links[link].ifindex, .frame = *frame };
	record(trace, run_ingress_only);
}

void inject_at_egress(struct trace *trace, const struct frame *frame,
		      enum link from, enum link to)
{
	*trace = (struct trace){ .packet.link = from,
				 .hook = links[to].ifindex,
				 .frame = *frame };
	record(trace, run_egress_only);
}
