// SPDX-License-Identifier: GPL-2.0-only
/* Turning nftables' events into ranges of addresses. */
#include "netfilter/changes.h"

#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "netfilter/ruleset.h"

/* Linux 6.3 has it. */
#define MSG_DESTROYSETELEM 30

/* The kernel tells of an interval's start and of its end apart, in any order. */
struct boundary {
	struct xnat_address6 addr;
	bool ipv6;
	bool is_end; /* the address is then the first beyond the interval */
};

struct reading {
	struct ruleset_changes *changes;
	const struct ruleset_traits *traits;
	uint32_t count;
	struct boundary boundaries[2 * MAX_CHANGED_RANGES];
};

static void add_range(struct ruleset_changes *changes,
		      const struct boundary *first,
		      const struct xnat_address6 *last)
{
	if (changes->range_count == MAX_CHANGED_RANGES)
		changes->all_flows = true;
	else
		changes->ranges[changes->range_count++] =
			(struct address_range){ first->addr, *last,
						first->ipv6 };
}

static void take_element(struct reading *reading, const struct address_set *set,
			 const struct nlattr *element)
{
	const struct nlattr *key = nft_child(
		nft_child(element, NFTA_SET_ELEM_KEY), NFTA_DATA_VALUE);
	const uint32_t flags = nft_number(element, NFTA_SET_ELEM_FLAGS);
	const size_t size = key ? (size_t)nla_len(key) : 0;
	struct boundary boundary = {
		.ipv6 = size == sizeof(boundary.addr),
		.is_end =
			flags != NO_NUMBER && flags & NFT_SET_ELEM_INTERVAL_END,
	};

	if ((size != sizeof(__be32) && !boundary.ipv6) ||
	    nft_child(element, NFTA_SET_ELEM_KEY_END) ||
	    reading->count == ARRAY_SIZE(reading->boundaries)) {
		reading->changes->all_flows = true;
		return;
	}
	memcpy(&boundary.addr, nla_data(key), size);
	if (!set->has_intervals)
		add_range(reading->changes, &boundary, &boundary.addr);
	/* nft begins a set with the end of an interval that is not there. */
	else if (!boundary.is_end ||
		 memcmp(&boundary.addr, &(struct xnat_address6){}, size) != 0)
		reading->boundaries[reading->count++] = boundary;
}

static void take_elements(struct reading *reading, struct nlmsghdr *header)
{
	const struct address_set *set =
		traits_set(reading->traits, nft_family(header),
			   nft_field_text(header, NFTA_SET_ELEM_LIST_TABLE),
			   nft_field_text(header, NFTA_SET_ELEM_LIST_SET));
	const struct nlattr *list =
		nft_field(header, NFTA_SET_ELEM_LIST_ELEMENTS);
	const struct nlattr *element;
	int left;

	if (!set || set->has_other_keys || !list) {
		reading->changes->all_flows = true;
		return;
	}
	nla_for_each_nested(element, list, left)
		if (set->is_used)
			take_element(reading, set, element);
}

static int take_event(struct nl_msg *message, void *ctx)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const int type = NFNL_MSG_TYPE(header->nlmsg_type);
	struct reading *reading = ctx;
	struct ruleset_changes *changes = reading->changes;

	changes->any = true;
	if (type == NFT_MSG_NEWSETELEM || type == NFT_MSG_DELSETELEM ||
	    type == MSG_DESTROYSETELEM)
		take_elements(reading, header);
	else if (type != NFT_MSG_NEWGEN)
		changes->rules = changes->all_flows = true;
	return NL_OK;
}

static int compare_boundaries(const void *a, const void *b)
{
	const struct boundary *left = a, *right = b;

	return left->ipv6 - right->ipv6
		       ?: memcmp(&left->addr, &right->addr, sizeof(left->addr))
			  ?: left->is_end - right->is_end;
}

/* Intervals that overlap make one range, which takes in the address beyond its end. */
static void join_boundaries(struct reading *reading)
{
	const struct boundary *first = NULL;
	int depth = 0;

	qsort(reading->boundaries, reading->count, sizeof(*first),
	      compare_boundaries);
	for (uint32_t i = 0; i < reading->count && depth >= 0; i++) {
		const struct boundary *boundary = &reading->boundaries[i];

		if (!depth)
			first = boundary;
		depth += boundary->is_end ? -1 : 1;
		if (!depth)
			add_range(reading->changes, first, &boundary->addr);
	}
	reading->changes->all_flows |= depth != 0;
}

void changes_read(struct ruleset_changes *changes, struct nl_sock *socket,
		  const struct ruleset_traits *traits)
{
	struct reading reading = { .changes = changes, .traits = traits };

	if (!netlink_read_events(socket, take_event, &reading))
		changes->any = changes->rules = changes->all_flows = true;
	join_boundaries(&reading);
}

static bool has_address(const struct ruleset_changes *changes, const void *addr,
			bool ipv6)
{
	const size_t size =
		ipv6 ? sizeof(struct xnat_address6) : sizeof(__be32);

	for (uint32_t i = 0; i < changes->range_count; i++) {
		const struct address_range *range = &changes->ranges[i];

		if (range->ipv6 == ipv6 &&
		    memcmp(addr, &range->first, size) >= 0 &&
		    memcmp(addr, &range->last, size) <= 0)
			return true;
	}
	return false;
}

bool changes_concern(const struct xnat_flow *flow,
		     const struct xnat_addresses6 *addresses, const void *ctx)
{
	const struct ruleset_changes *changes = ctx;

	for (int side = 0; side < XNAT_SIDES && !changes->all_flows; side++) {
		const struct xnat_key *key = &flow->key[side];

		if (key->ipv6
			    ? has_address(changes, &addresses->end[side], true)
			    : has_address(changes, &key->tuple.saddr, false) ||
				      (flow->origin == XNAT_NETFILTER &&
				       has_address(changes, &key->tuple.daddr,
						   false)))
			return true;
	}
	return changes->all_flows;
}
