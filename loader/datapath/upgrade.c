// SPDX-License-Identifier: GPL-2.0-only
/* Converting the maps of older layouts. */
#include "datapath/upgrade.h"

#include <bpf/bpf.h>

void maps_set_layout(struct maps *maps, uint32_t layout)
{
	maps->layout = layout;
	if (layout > 1)
		return;
	maps->own_ports_1 = maps->fd[MAP_OWN_PORTS];
	maps->fd[MAP_OWN_PORTS] = -1;
	close_fd(&maps->fd[MAP_BINDINGS]);
}

/* Layout 1 had a flag for XNAT_FOREIGN at `keep_in_kernel`, and zeros after it. */
void flow_upgrade(struct xnat_flow *flow)
{
	const bool from_wan = flow->end[XNAT_INSIDE].role == XNAT_WAN;

	flow->flags = flow->keep_in_kernel ? XNAT_FOREIGN : 0;
	flow->keep_in_kernel = 0;
	if (flow->kind != XNAT_ROUTED)
		flow->flags |= XNAT_HOLDS_PORT;
	if (flow->kind != XNAT_LOCAL && !from_wan)
		flow->flags |= XNAT_HOLDS_HOST;
}

struct own_port_key_1 {
	__be32 addr;
	__be32 unused;
	__be16 port;
	uint8_t protocol;
	uint8_t pad;
};

struct own_port_1 {
	uint32_t seen;
	__be32 remote_addr;
	__be16 remote_port;
	uint16_t pad;
};

static void add_own_port(int fd, const struct own_port_key_1 *name,
			 const struct own_port_1 *use)
{
	struct xnat_key key = {
		.tuple = { .saddr = name->addr, .sport = name->port },
		.protocol = name->protocol,
	};

	bpf_map_update_elem(fd, &key, &use->seen, BPF_NOEXIST);
	key.tuple.daddr = use->remote_addr;
	key.tuple.dport = use->remote_port;
	if (key.protocol == IPPROTO_ICMP)
		key.echo = XNAT_ECHO_REQUEST;
	bpf_map_update_elem(fd, &key, &use->seen, BPF_NOEXIST);
}

void own_ports_upgrade(const struct maps *to, const struct maps *from)
{
	const int fd = from->own_ports_1;
	struct own_port_key_1 name;
	struct own_port_1 use;

	/* An eviction starts the walk again, so it is bounded. */
	for (uint32_t i = 0; i < 2 * map_size(fd) &&
			     !bpf_map_get_next_key(fd, i ? &name : NULL, &name);
	     i++)
		if (!bpf_map_lookup_elem(fd, &name, &use))
			add_own_port(to->fd[MAP_OWN_PORTS], &name, &use);
}
