// SPDX-License-Identifier: GPL-2.0-only
/* Looking for signs of netfilter in /proc and /sys, and counting its tables. */
#include "kernel/netfilter.h"

#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "kernel/netlink.h"
#include "kernel/sysctl.h"

static uint32_t conntrack_sysctl(const char *path)
{
	int32_t value = 0;

	sysctl_read(path, &value);
	return (uint32_t)value;
}

uint32_t conntrack_count(void)
{
	return conntrack_sysctl("netfilter/nf_conntrack_count");
}

uint32_t conntrack_max(void)
{
	return conntrack_sysctl("netfilter/nf_conntrack_max");
}

uint32_t conntrack_timeout(bool tcp)
{
	return conntrack_sysctl(
		tcp ? "netfilter/nf_conntrack_tcp_timeout_established"
		    : "netfilter/nf_conntrack_udp_timeout_stream");
}

/* Built in, it has no folder in /sys/module; but then conntrack is built in too. */
bool nftables_is_loaded(void)
{
	return conntrack_max() || !access("/sys/module/nf_tables", F_OK);
}

static bool lists_table(const char *path, const char *name)
{
	FILE *list CLEANUP(close_stream) = fopen(path, "re");
	char found[32];

	while (list && fscanf(list, "%31s", found) == 1)
		if (!name || strcmp(found, name) == 0)
			return true;
	return false;
}

bool has_legacy_table(const char *name)
{
	return lists_table("/proc/net/ip_tables_names", name) ||
	       (!name && lists_table("/proc/net/ip6_tables_names", NULL));
}

static int note_table(struct nl_msg *message, void *found)
{
	(void)message;
	*(bool *)found = true;
	return NL_OK;
}

static struct nl_msg *nftables_request(int type, int flags)
{
	const struct nfgenmsg header = { .nfgen_family = AF_UNSPEC };

	return netlink_request(NFNL_SUBSYS_NFTABLES << 8 | type, flags, &header,
			       sizeof(header));
}

static bool has_nftables_table(void)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_NETFILTER);
	struct nl_msg *request AUTO_MESSAGE =
		nftables_request(NFT_MSG_GETTABLE, NLM_F_DUMP);
	bool found = false;

	netlink_ask(socket, request, note_table, &found);
	return found;
}

uint32_t nftables_generation(void)
{
	struct nl_sock *socket AUTO_SOCKET =
		nftables_is_loaded() ? netlink_connect(NETLINK_NETFILTER)
				     : NULL;
	struct nl_msg *request AUTO_MESSAGE =
		nftables_request(NFT_MSG_GETGEN, 0);
	__be32 generation = 0;

	netlink_fetch(socket, request, sizeof(struct nfgenmsg), NFTA_GEN_ID,
		      &generation, sizeof(generation));
	return ntohl(generation);
}

bool netfilter_is_in_use(void)
{
	return conntrack_count() || has_legacy_table(NULL) ||
	       (nftables_is_loaded() && has_nftables_table());
}
