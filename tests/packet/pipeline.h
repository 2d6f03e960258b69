/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A packet's path through the hooks, with the kernel's part played between:
 *
 *   XDP -> TC ingress -> route, TTL, MACs -> TC egress
 *
 * BPF_PROG_TEST_RUN has its limits. It knows no driver, so native and generic
 * XDP are one to it. It carries out no redirect, so the source MAC has to stand
 * for the egress. It cannot mark a checksum as offloaded, or a VLAN tag as
 * stripped. Those are for the namespace and board tests.
 */
#pragma once

#include "datapath/counters.h"
#include "packet.h"

/* The three pieces of code that can rewrite an offloaded packet. */
enum path {
	PATH_XDP, /* with TC behind it */
	PATH_TC_FAST,
	PATH_TC_HELPERS,
	PATHS,
};

enum verdict {
	SENT,
	DROPPED,
	PASSED, /* by the kernel: to receive, answer, fragment or refuse */
	STOLEN, /* by xnat: a fragment that waits, or is fed in again */
	REFUSED, /* turned into an ICMP error or a RST for its sender */
};

struct trace {
	struct packet packet;
	enum verdict verdict;
	struct frame frame; /* as it was last seen */
	struct counters counted;
	uint32_t hook; /* the ifindex, when only one hook runs */
};

/* The conditions that packets run under. They are reset before each test. */
extern struct test_env {
	enum path path;
	bool encap; /* XDP is the xdp_encap object */
	bool firewall_refuses;
	uint32_t firewall_mark; /* that it adds to what it forwards */
	uint32_t mark; /* that the last packet had as it left ingress */
	uint32_t packets;
} env;

/* Fails the test if XDP changes a packet that it passes. */
void inject(struct trace *trace, const struct packet *packet);
/* The same for any bytes, which `trace->packet` then does not describe. */
void inject_frame(struct trace *trace, const struct frame *frame,
		  enum link from);
/* Hands them to the egress that they are routed to, with no check on the way. */
void inject_from_kernel(struct trace *trace, const struct frame *frame,
			enum link from);
/* Shows a frame to XDP alone, on any port. What it passes is PASSED. */
void inject_at_xdp(struct trace *trace, const struct frame *frame,
		   uint32_t port);
/* The same for one of a link's TC programs. What it passes is PASSED. */
void inject_at_ingress(struct trace *trace, const struct frame *frame,
		       enum link link);
void inject_at_egress(struct trace *trace, const struct frame *frame,
		      enum link from, enum link to);
/* The link that a frame says it leaves by. */
enum link link_of_source(const struct frame *frame);

/* The frames that bring a packet to the router, and take one away. */
void frame_arriving(struct frame *frame, const struct packet *packet);
void frame_leaving(struct frame *frame, const struct packet *packet);
void frame_print(const char *label, const struct frame *frame, uint32_t from);
/* Prints both, if they differ. */
bool frames_match(const struct frame *got, const struct frame *wanted);
