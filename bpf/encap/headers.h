/* SPDX-License-Identifier: GPL-2.0-only */
/* The headers that may lie between Ethernet's and an IP packet. */
#pragma once

#include "proto/headers.h"

#define VLAN_ID bpf_htons(0x0fff)
/* Version 1, type 1, and the code of a session's data. */
#define PPPOE_DATA bpf_htons(0x1100)
#define PPP_IPV4 bpf_htons(0x0021)
#define PPP_IPV6 bpf_htons(0x0057)
#define PPPOE_SIZE 8
#define GRE_KEYED bpf_htons(0x2000)

/* These two start at the Ethernet type that announces them. */
struct vlan_header {
	__be16 type;
	__be16 tag;
};

struct pppoe_header {
	__be16 type;
	__be16 version_code;
	__be16 session;
	__be16 length; /* counts `protocol` */
	__be16 protocol;
};

struct gre_header {
	__be16 flags;
	__be16 type;
	__be32 key; /* if it is keyed */
};

INLINE bool is_ip_type(__be16 type)
{
	return type == bpf_htons(ETH_P_IP) || type == bpf_htons(ETH_P_IPV6);
}
