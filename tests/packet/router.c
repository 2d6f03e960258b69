// SPDX-License-Identifier: GPL-2.0-only
/* Loading the programs, and resetting their maps between tests. */
#include "router.h"

#include <arpa/inet.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "clock.h"
#include "datapath/clock.h"
#include "datapath/rule_map.h"
#include "map_edit.h"

/* Rules expire by a clock that tests cannot move, so they start this old. */
#define RULES_AGE 3

/* A 32-bit machine tests the buckets that a board has. */
#define BUCKETS (UINTPTR_MAX > UINT32_MAX ? 1024 : 0)

struct router router;

static struct programs variants[VARIANTS];

bool router_create(void)
{
	maps_init(&router.maps);
	router.table = (struct table){ .maps = &router.maps, .control_fd = -1 };
	return !maps_create(
		       &router.maps,
		       &(struct map_sizes){
			       .max_flows = MAX_FLOWS,
			       .permits = true,
			       .stateless = true,
			       .profile = { .encap = true,
					    .tunnels = true,
					    .ipv6 = true,
					    .buckets = BUCKETS,
					    .link_slots =
						    2 * XNAT_MAX_LINKS } }) &&
	       !table_state(&router.table, &router.empty_table) &&
	       !control_open(&router.table);
}

void router_destroy(void)
{
	for (int variant = 0; variant < VARIANTS; variant++) {
		bpf_object__close(variants[variant].xdp.object);
		bpf_object__close(variants[variant].encap.object);
	}
}

/* Most settings leave the XDP program as it is, and so share one. */
static void load_xdp(struct xdp_object *xdp, const struct maps *maps,
		     const struct prog_config *prog)
{
	xdp->digest = xdp_digest(maps, prog);
	for (int i = 0; i < VARIANTS; i++) {
		if (variants[i].xdp.fd &&
		    variants[i].xdp.digest == xdp->digest) {
			xdp->fd = variants[i].xdp.fd;
			return;
		}
	}
	must(object_open(&xdp->object, xdp_object_for(maps), maps, prog));
	must(bpf_object__load(xdp->object));
	xdp->fd = bpf_program__fd(bpf_object__find_program_by_name(
		xdp->object, xdp_program_name(maps, prog->features.stateless,
					      prog->features.lengths.trust)));
}

/* Programs are built for the maps that they are shown. */
static void load(struct programs *programs, bool full)
{
	static struct prog_config prog;
	struct maps plain = router.maps;

	plain.fd[MAP_RX_DEMUX] = plain.fd[MAP_TX_ENCAP] = -1;
	plain.fd[MAP_FOUND] = plain.fd[MAP_SESSIONS] = -1;
	plain.fd[MAP_TUNNELS] = plain.fd[MAP_TUNNEL_IDS] = -1;
	if (!full)
		plain.fd[MAP_FLOWS6] = -1;
	prog_config_make(&prog, &router.settings, MAX_FLOWS);
	programs->rules_fd = -1;
	must(rule_map_create(&programs->rules_fd, &router.settings,
			     clock_seconds() - RULES_AGE));
	prog.features.offload_tag = OFFLOAD_TAG;
	must(tc_programs_load(&programs->tc, full ? &router.maps : &plain,
			      &prog));
	prog_config_trim_for_xdp(&prog);
	if (full)
		load_xdp(&programs->encap, &router.maps, &prog);
	load_xdp(&programs->xdp, &plain, &prog);
}

void router_publish(void)
{
	must(map_write(&router.maps, MAP_CONFIG, 0, &router.config));
	for (int link = 0; link < OTHER; link++)
		must(map_write(&router.maps, MAP_LINKS, links[link].ifindex,
			       &router.links[link]));
}

static void configure(void)
{
	const uint8_t present = 1;

	router.config = (struct xnat_config){ .wans = { links[WAN].ifindex },
					      .first_wan = links[WAN].ifindex,
					      .resets_from = UINT32_MAX };
	config_set_times(&router.config, &router.settings);
	for (int link = 0; link < LINKS; link++) {
		struct xnat_addr own = { .ifindex = links[link].ifindex };

		if (link != OTHER) {
			own.role = link == WAN ? XNAT_WAN : XNAT_LAN;
			router.links[link] = (struct xnat_link){
				.addr = htonl(links[link].addr),
				.role = own.role,
				.ethernet = 1,
				.xdp_egress = XNAT_TX_DIRECT,
			};
			mac_of(links[link].addr, router.links[link].mac);
		}
		must(map_write(&router.maps, MAP_ADDRS, htonl(links[link].addr),
			       &own));
	}
	must(map_write(&router.maps, MAP_OTHERS, links[OTHER].ifindex,
		       &present));
	router_publish();
}

void router_reset(enum variant variant)
{
	variant_settings(&router.settings, variant);
	if (!variants[variant].xdp.fd)
		load(&variants[variant], variant >= FIRST_FULL_VARIANT);
	router.variant = variant;
	router.programs = &variants[variant];

	for (int map = 0; map < MAP_COUNT; map++)
		if (map != MAP_INSTANCE && map != MAP_SETTINGS &&
		    map != MAP_MTUS && map != MAP_ENCAP_CACHE &&
		    map != MAP_RULES && router.maps.fd[map] >= 0)
			entries_clear(map);
	must(map_write(&router.maps, MAP_TABLE, 0, &router.empty_table));
	must(rule_map_install(&router.maps, XNAT_RULES_IN_FORCE,
			      router.programs->rules_fd));
	set_max_flows(MAX_FLOWS);
	configure();
	time_start();
}

void set_max_flows(uint32_t max_flows)
{
	struct xnat_table table;

	must(table_state(&router.table, &table));
	table.max_flows = max_flows;
	table.has_permits = router.settings.filtering == XNAT_FILTER_ADDRESS;
	must(map_write(&router.maps, MAP_TABLE, 0, &table));
}

uint32_t flows_used(void)
{
	struct xnat_table table;

	must(table_state(&router.table, &table));
	return table.used;
}
