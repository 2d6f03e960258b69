// SPDX-License-Identifier: GPL-2.0-only
/* Mapping the flow table a window at a time. */
#include "datapath/scan.h"

#include <sys/mman.h>

#include "util/report.h"

/* Mapped pages count as the process's own. */
#define WINDOW_FLOWS 2048U

struct window {
	struct scan scan;
	uint32_t first, count;
};

static void *map_window(const struct window *window, enum map map,
			size_t slot_size)
{
	void *start =
		mmap(NULL, window->count * slot_size, PROT_READ | PROT_WRITE,
		     MAP_SHARED, window->scan.table->maps->fd[map],
		     (off_t)window->first * (off_t)slot_size);

	return start == MAP_FAILED ? NULL : start;
}

struct xnat_half *scan_half(struct scan *scan, enum xnat_side side)
{
	const struct window *window = (const void *)scan;

	if (!scan->halves)
		scan->halves = map_window(window, MAP_HALVES,
					  XNAT_SIDES * sizeof(*scan->halves));
	return scan->halves ? &scan->halves[half_index(
				      scan->index - window->first, side)]
			    : NULL;
}

struct xnat_addresses6 scan_addresses(const struct scan *scan,
				      const struct xnat_flow *flow)
{
	struct xnat_addresses6 addresses = {};

	if (flow->key[XNAT_INSIDE].ipv6)
		map_read(scan->table->maps, MAP_FLOWS6, scan->index,
			 &addresses);
	return addresses;
}

static int visit_window(struct window *window, scan_visitor *visit, void *ctx)
{
	struct xnat_flow *flows = map_window(window, MAP_FLOWS, sizeof(*flows));
	struct scan *scan = &window->scan;
	int result = 0;

	if (!flows)
		return fail_with(-errno, "cannot map the flows");
	for (uint32_t i = 0; i < window->count && !result; i++) {
		if (flows[i].state == XNAT_FREE)
			continue;
		scan->index = window->first + i;
		result = visit(scan, &flows[i], ctx);
	}
	munmap(flows, window->count * sizeof(*flows));
	if (scan->halves)
		munmap(scan->halves,
		       sizeof(*scan->halves) * XNAT_SIDES * window->count);
	scan->halves = NULL;
	return result;
}

static int read_clocks(struct scan *scan)
{
	struct xnat_clock clock = {};
	const int error = table_now(scan->table, &scan->now);

	map_read(scan->table->maps, MAP_CLOCK, 0, &clock);
	scan->nexthop_now = scan->now - clock.offset + clock.nexthop_offset;
	return error;
}

int table_scan(struct table *table, scan_visitor *visit, void *ctx)
{
	struct window window = { .scan.table = table };
	struct xnat_table state;
	int result = table_state(table, &state);

	if (result || !state.used || !map_is_current(table->maps, MAP_TABLE))
		return result;
	map_read(table->maps, MAP_CONFIG, 0, &window.scan.config);
	for (; !result && window.first < state.high_water;
	     window.first += WINDOW_FLOWS) {
		window.count =
			MIN(WINDOW_FLOWS, state.high_water - window.first);
		result = read_clocks(&window.scan)
				 ?: visit_window(&window, visit, ctx);
	}
	return result;
}
