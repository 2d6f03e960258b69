// SPDX-License-Identifier: GPL-2.0-only
/* Reading the IPsec policies, and matching flows against them. */
#include "kernel/ipsec.h"

#include <zlib.h>

#include "kernel/netlink.h"
#include "util/report.h"

bool ipsec_has_policies(void)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_XFRM);
	const uint32_t flags = 0;
	struct nl_msg *request AUTO_MESSAGE =
		netlink_request(XFRM_MSG_GETSPDINFO, 0, &flags, sizeof(flags));
	struct xfrmu_spdinfo counts = {};

	/* With no socket, the kernel has no IPsec to configure. */
	return socket &&
	       (netlink_fetch(socket, request, sizeof(flags), XFRMA_SPD_INFO,
			      &counts, sizeof(counts)) < 0 ||
		counts.incnt || counts.outcnt || counts.fwdcnt);
}

/* A socket's own policies have a direction beyond these, by their index. */
static int take_policy(struct nl_msg *message, void *ctx)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct ipsec_policies *policies = ctx;
	struct xfrm_userpolicy_info info;
	struct nlattr *field[XFRMA_MAX + 1];
	struct ipsec_policy *policy;

	if (nlmsg_parse(header, sizeof(info), field, XFRMA_MAX, NULL))
		return -NLE_MSG_TOOSHORT;
	memcpy(&info, nlmsg_data(header), sizeof(info));
	if (info.dir == XFRM_POLICY_IN || info.index % 8 != info.dir ||
	    field[XFRMA_IF_ID] ||
	    (field[XFRMA_MARK] && nla_get_u32(field[XFRMA_MARK])))
		return NL_OK;
	policy = VECTOR_ADD(*policies);
	if (!policy)
		return -NLE_NOMEM;
	memcpy(&policy->selector, &info.sel, sizeof(info.sel));
	policy->priority = info.priority;
	policy->direction = info.dir;
	policy->is_bypass =
		info.action == XFRM_POLICY_ALLOW && !field[XFRMA_TMPL];
	return NL_OK;
}

int ipsec_read_policies(struct ipsec_policies *policies)
{
	struct nl_sock *socket AUTO_SOCKET = netlink_connect(NETLINK_XFRM);
	const struct xfrm_userpolicy_id all = {};
	struct nl_msg *request AUTO_MESSAGE = netlink_request(
		XFRM_MSG_GETPOLICY, NLM_F_DUMP, &all, sizeof(all));
	const int error =
		socket ? netlink_ask(socket, request, take_policy, policies)
		       : 0;

	return error < 0 ? fail(-EIO, "cannot list the IPsec policies: %s",
				nl_geterror(error))
			 : 0;
}

void ipsec_free_policies(struct ipsec_policies *policies)
{
	VECTOR_FREE(*policies);
}

uint32_t ipsec_digest(void)
{
	struct ipsec_policies policies CLEANUP(ipsec_free_policies) = {};

	ipsec_read_policies(&policies);
	return (uint32_t)crc32_z(0, (const Bytef *)policies.items,
				 policies.count * sizeof(*policies.items));
}

static bool prefix_has(const xfrm_address_t *prefix, uint32_t length,
		       const __be32 *address)
{
	for (uint32_t i = 0; 32 * i < length; i++)
		if (ntohl(prefix->a6[i] ^ address[i]) >>
		    (32 - MIN(length - 32 * i, 32U)))
			return false;
	return true;
}

/* One direction of a flow, as the kernel routes it. */
struct direction {
	struct xnat_key key;
	const __be32 *source, *destination;
	uint32_t egress; /* 0 if it is not known yet */
};

/* For ICMP, a selector's ports are the type and the code, and are taken to match. */
static bool selector_matches(const struct xfrm_selector *selector,
			     const struct direction *direction)
{
	const struct xnat_key *key = &direction->key;
	const bool has_port =
		key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP;

	return selector->family == (key->ipv6 ? AF_INET6 : AF_INET) &&
	       (!selector->proto || selector->proto == key->protocol) &&
	       (!selector->ifindex ||
		(uint32_t)selector->ifindex == direction->egress) &&
	       (!has_port ||
		!((selector->sport ^ key->tuple.sport) & selector->sport_mask ||
		  (selector->dport ^ key->tuple.dport) &
			  selector->dport_mask)) &&
	       prefix_has(&selector->saddr, selector->prefixlen_s,
			  direction->source) &&
	       prefix_has(&selector->daddr, selector->prefixlen_d,
			  direction->destination);
}

static bool covers_side(const struct ipsec_policies *policies,
			const struct xnat_flow *flow,
			const struct xnat_addresses6 *addresses,
			enum xnat_side side)
{
	struct direction direction = { .key = flow->key[XNAT_INSIDE],
				       .egress = flow->end[!side].ifindex };
	const struct xnat_tuple *tuple = &direction.key.tuple;
	const bool ipv6 = direction.key.ipv6;
	const struct ipsec_policy *best[XFRM_POLICY_MAX] = {};

	direction.key.tuple = flow_inside_tuple(flow, side);
	direction.source = ipv6 ? addresses->end[side].word : &tuple->saddr;
	direction.destination =
		ipv6 ? addresses->end[!side].word : &tuple->daddr;
	for_each_item(policy, *policies) {
		const struct ipsec_policy *rival = best[policy->direction];

		if ((!rival || policy->priority < rival->priority) &&
		    selector_matches(&policy->selector, &direction))
			best[policy->direction] = policy;
	}
	for (size_t i = 0; i < ARRAY_SIZE(best); i++)
		if (best[i] && !best[i]->is_bypass)
			return true;
	return false;
}

bool ipsec_covers(const struct ipsec_policies *policies,
		  const struct xnat_flow *flow,
		  const struct xnat_addresses6 *addresses)
{
	return covers_side(policies, flow, addresses, XNAT_INSIDE) ||
	       covers_side(policies, flow, addresses, XNAT_OUTSIDE);
}
