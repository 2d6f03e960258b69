// SPDX-License-Identifier: GPL-2.0-only
/* Adding up each host's traffic from its open and closed flows. */
#include "datapath/hosts.h"

#include <arpa/inet.h>
#include <search.h>

#include <bpf/bpf.h>

#include "util/report.h"

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct xnat_address6));
}

static int compare_hosts(const void *a, const void *b)
{
	return compare_addresses(*(struct host *const *)a,
				 *(struct host *const *)b);
}

struct host *hosts_enter(struct hosts *hosts, const struct xnat_address6 *addr)
{
	struct host *const *found =
		tfind(addr, &hosts->tree, compare_addresses);
	struct host *host, **listed;

	if (found)
		return *found;
	host = calloc(1, sizeof(*host));
	if (!host)
		return NULL;
	host->addr = *addr;
	if (!tsearch(host, &hosts->tree, compare_addresses)) {
		free(host);
		return NULL;
	}
	listed = vector_grow(&hosts->list.items, &hosts->list.count,
			     sizeof(struct host *));
	return listed ? *listed = host : NULL;
}

void hosts_free(struct hosts *hosts)
{
	tdestroy(hosts->tree, free);
	hosts->tree = NULL;
	VECTOR_FREE(hosts->list);
}

struct word host_word(const struct xnat_address6 *addr)
{
	struct word word;

	if (IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)addr))
		return address_word(addr->word[3]);
	inet_ntop(AF_INET6, addr, word.text, sizeof(word.text));
	return word;
}

static int fail_memory(void)
{
	return fail_with(-ENOMEM, "cannot list the hosts");
}

static int add_closed(struct hosts *hosts, int fd)
{
	struct xnat_address6 addr;

	/* An eviction starts the walk again, so it is bounded. */
	for (uint32_t i = 0, max = 2 * map_size(fd);
	     i < max && !bpf_map_get_next_key(fd, i ? &addr : NULL, &addr);
	     i++) {
		struct host *host = hosts_enter(hosts, &addr);

		if (!host)
			return fail_memory();
		bpf_map_lookup_elem(fd, &addr, &host->total);
	}
	return 0;
}

static int add_flow(const struct table_entry *entry, void *hosts)
{
	const enum xnat_side side = flow_host_side(entry->flow);
	const struct xnat_address6 addr =
		flow_host(entry->flow, &entry->addresses, side);
	struct host *host;

	if (entry->flow->kind == XNAT_LOCAL)
		return 0;
	host = hosts_enter(hosts, &addr);
	if (!host)
		return fail_memory();
	host->live += entry->live;
	host->unreclaimed++;
	count_add(&host->total.sent, table_count(entry, side));
	count_add(&host->total.received, table_count(entry, !side));
	return 0;
}

static void raise_to(struct xnat_count *count, const struct xnat_count *min)
{
	count->packets = MAX(count->packets, min->packets);
	count->bytes = MAX(count->bytes, min->bytes);
}

/*
 * A flow that closes between the two readings is in neither. Its host's totals
 * would seem to fall, which a monitoring system takes for a restart from zero.
 */
static void keep_monotonic(struct host *host, int fd)
{
	struct xnat_total shown;

	/* With fewer closed flows than before, the host was forgotten meanwhile. */
	if (!bpf_map_lookup_elem(fd, &host->addr, &shown) &&
	    shown.flows <= host->total.flows) {
		raise_to(&host->total.sent, &shown.sent);
		raise_to(&host->total.received, &shown.received);
	}
	bpf_map_update_elem(fd, &host->addr, &host->total, BPF_ANY);
}

static bool is_listed(const void *addr, const void *ctx)
{
	const struct hosts *hosts = ctx;

	return tfind(addr, &hosts->tree, compare_addresses);
}

/* Closed flows come first, or one could be counted both open and closed. */
int hosts_read(struct hosts *hosts, const struct table *table)
{
	const struct maps *maps = table->maps;
	const int error = add_closed(hosts, maps->fd[MAP_TOTALS])
				  ?: table_walk_all(table, add_flow, hosts);

	if (error)
		return error;
	map_prune(maps, MAP_SHOWN, is_listed, hosts);
	for_each_item(host, hosts->list)
		keep_monotonic(*host, maps->fd[MAP_SHOWN]);
	if (hosts->list.items)
		qsort(hosts->list.items, hosts->list.count,
		      sizeof(struct host *), compare_hosts);
	return 0;
}
