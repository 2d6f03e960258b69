// SPDX-License-Identifier: GPL-2.0-only
/* What meta, payload and ct expressions load from a sample. */
#include "doctor/nftables/sample.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stddef.h>

#include <linux/ip.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>

struct xnat_prefix prefix_of(__be32 addr, uint32_t length)
{
	const __be32 mask = length ? htonl(UINT32_MAX << (32 - length)) : 0;

	return (struct xnat_prefix){ addr & mask, mask };
}

struct sample sample_outbound(const struct device *lan,
			      const struct device *wan,
			      struct xnat_prefix hosts, uint32_t xnat_mark)
{
	return (struct sample){
		.in = lan,
		.out = wan,
		.source = hosts,
		.destination = SAMPLE_REMOTE,
		.protocol = IPPROTO_TCP,
		.mark_mask = xnat_mark,
	};
}

/* With no mask, all of it is known. */
static void load(struct bits to, const void *value, const void *mask,
		 size_t size)
{
	if (size > to.size)
		size = to.size;
	memcpy(to.value, value, size);
	if (mask)
		memcpy(to.known, mask, size);
	else
		memset(to.known, UINT8_MAX, size);
}

/* The rest of the register is cleared, which a concatenation's key shows. */
static void load_short(struct bits to, const void *value, size_t size)
{
	uint32_t word = 0;

	memcpy(&word, value, size);
	load(to, &word, NULL, sizeof(word));
}

static void load_word(struct bits to, uint32_t value, uint32_t mask)
{
	load(to, &value, &mask, sizeof(value));
}

void sample_meta(const struct sample *sample, uint32_t key, struct bits to)
{
	const struct device *dev =
		key == NFT_META_IIF || key == NFT_META_IIFNAME ? sample->in
							       : sample->out;

	if (key == NFT_META_IIF || key == NFT_META_OIF)
		load_word(to, dev->ifindex, UINT32_MAX);
	else if (key == NFT_META_IIFNAME || key == NFT_META_OIFNAME)
		load(to, dev->name, NULL, sizeof(dev->name));
	else if (key == NFT_META_MARK)
		load_word(to, sample->mark, sample->mark_mask);
	else if (key == NFT_META_NFPROTO)
		load_short(to, &(uint8_t){ NFPROTO_IPV4 }, sizeof(uint8_t));
	else if (key == NFT_META_PROTOCOL)
		load_short(to, &(__be16){ htons(ETH_P_IP) }, sizeof(__be16));
	else if (key == NFT_META_L4PROTO)
		load_short(to, &sample->protocol, sizeof(sample->protocol));
}

struct headers {
	struct iphdr ip;
	struct tcphdr ports; /* which UDP has in the same place */
};

/* An answer may be any packet of its connection. */
static void set_tcp_flags(const struct sample *sample, struct tcphdr *value,
			  struct tcphdr *known)
{
	if (sample->protocol != IPPROTO_TCP ||
	    (sample->is_answer && !sample->is_data))
		return;
	known->syn = known->ack = known->fin = known->rst = known->urg = 1;
	known->psh = value->syn = !sample->is_data;
	value->ack = sample->is_data;
}

void sample_payload(const struct sample *sample, uint32_t base, uint32_t offset,
		    struct bits to)
{
	struct headers value = {
		.ip = { .protocol = sample->protocol,
			.saddr = sample->source.addr,
			.daddr = sample->destination.addr },
		.ports.dest = htons(sample->port),
	};
	struct headers known = {
		.ip = { .protocol = UINT8_MAX,
			.saddr = sample->source.mask,
			.daddr = sample->destination.mask },
		.ports.dest = sample->port ? UINT16_MAX : 0,
	};

	set_tcp_flags(sample, &value.ports, &known.ports);
	if (base == NFT_PAYLOAD_TRANSPORT_HEADER)
		offset += offsetof(struct headers, ports);
	else if (base != NFT_PAYLOAD_NETWORK_HEADER)
		return;
	if (offset < sizeof(value))
		load(to, (const char *)&value + offset,
		     (const char *)&known + offset, sizeof(value) - offset);
}

uint32_t sample_state(const struct sample *sample)
{
	return NF_CT_STATE_BIT(sample->is_answer || sample->is_data
				       ? IP_CT_ESTABLISHED
				       : IP_CT_NEW);
}

void sample_ct(const struct sample *sample, uint32_t key, bool may_be_untracked,
	       struct bits to)
{
	const uint32_t state = sample_state(sample);
	const uint32_t doubt =
		may_be_untracked ? state | NF_CT_STATE_UNTRACKED_BIT : 0;

	if (key == NFT_CT_STATE)
		load_word(to, state, ~doubt);
	/* Conntrack knows nothing of xnat's translation. */
	else if (key == NFT_CT_STATUS)
		load_word(to, sample->has_helper ? IPS_HELPER : 0,
			  IPS_NAT_MASK | IPS_HELPER);
	else if (key == NFT_CT_DIRECTION)
		load_short(to, &(uint8_t){ sample->is_answer },
			   sizeof(uint8_t));
}
