// SPDX-License-Identifier: GPL-2.0-only
/*
 * XDP for bridges, VLANs, PPPoE and GRE. It takes the place of xdp.bpf.c, on every
 * port, when any of xnat's interfaces has lower devices.
 */
#include "encap/forward.h"

char LICENSE[] SEC("license") = "GPL";

SEC("xdp")
int xnat_xdp(struct xdp_md *ctx)
{
	const int verdict = encap_cache_forward(ctx);

	end_fast_path();
	return likely(verdict != DECLINED) ? verdict
					   : encap_forward(ctx, false);
}

SEC("xdp")
int xnat_xdp_route(struct xdp_md *ctx)
{
	return encap_forward(ctx, true);
}
