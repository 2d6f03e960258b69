// SPDX-License-Identifier: GPL-2.0-only
/* Evaluating the expressions of one rule. */
#include "doctor/nftables/match.h"

#include <netinet/in.h>

#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/xt_addrtype.h>
#include <linux/netfilter/xt_conntrack.h>

#include <netlink/attr.h>

static enum match inverted_if(bool invert, enum match match)
{
	return invert ? MATCH_ALWAYS - match : match;
}

/* From the register that `type` names, to the end of the last. */
static struct bits registers(struct matcher *matcher, const struct nlattr *data,
			     int type)
{
	const uint32_t number = nft_number(data, type);
	size_t offset = REGISTER_BYTES;

	if (number >= NFT_REG_1 && number <= NFT_REG_MAX)
		offset = (number - NFT_REG_1) * NFT_REG_SIZE;
	else if (number >= NFT_REG32_00 && number <= NFT_REG32_15)
		offset = (number - NFT_REG32_00) * NFT_REG32_SIZE;
	return (struct bits){ matcher->value + offset, matcher->known + offset,
			      REGISTER_BYTES - offset };
}

/* Registers are filled in order, so those after a load hold nothing of use. */
static struct bits destination(struct matcher *matcher,
			       const struct nlattr *data, int type)
{
	const struct bits to = registers(matcher, data, type);

	memset(to.known, 0, to.size);
	return to;
}

const struct nlattr *nft_constant(const struct nlattr *data, int type)
{
	return nft_child(nft_child(data, type), NFTA_DATA_VALUE);
}

static bool fits(struct bits bits, const struct nlattr *value)
{
	return value && (size_t)nla_len(value) <= bits.size;
}

static enum match equals(struct bits bits, const struct nlattr *value)
{
	enum match match = MATCH_ALWAYS;

	if (!fits(bits, value))
		return MATCH_MAYBE;
	for (int i = 0; i < nla_len(value); i++) {
		const uint8_t wanted = ((const uint8_t *)nla_data(value))[i];

		if ((bits.value[i] ^ wanted) & bits.known[i])
			return MATCH_NEVER;
		if (bits.known[i] != UINT8_MAX)
			match = MATCH_MAYBE;
	}
	return match;
}

/* Like memcmp, with each unknown bit as `guess` has it. */
static int compare(struct bits bits, uint8_t guess, const struct nlattr *value)
{
	const uint8_t *wanted = nla_data(value);
	int order = 0;

	for (int i = 0; !order && i < nla_len(value); i++)
		order = ((bits.value[i] & bits.known[i]) |
			 (guess & ~bits.known[i])) -
			wanted[i];
	return order;
}

static enum match exceeds(struct bits bits, const struct nlattr *value,
			  bool or_equals)
{
	if (!fits(bits, value))
		return MATCH_MAYBE;
	if (compare(bits, 0, value) + or_equals > 0)
		return MATCH_ALWAYS;
	return compare(bits, UINT8_MAX, value) + or_equals > 0 ? MATCH_MAYBE
							       : MATCH_NEVER;
}

static enum match run_cmp(struct matcher *matcher, const struct nlattr *data)
{
	const struct bits bits = registers(matcher, data, NFTA_CMP_SREG);
	const struct nlattr *value = nft_constant(data, NFTA_CMP_DATA);
	const uint32_t test = nft_number(data, NFTA_CMP_OP);

	if (test == NFT_CMP_EQ || test == NFT_CMP_NEQ)
		return inverted_if(test == NFT_CMP_NEQ, equals(bits, value));
	return inverted_if(test == NFT_CMP_LT || test == NFT_CMP_LTE,
			   exceeds(bits, value,
				   test == NFT_CMP_LT || test == NFT_CMP_GTE));
}

static enum match run_range(struct matcher *matcher, const struct nlattr *data)
{
	const struct bits bits = registers(matcher, data, NFTA_RANGE_SREG);
	const enum match reaches =
		exceeds(bits, nft_constant(data, NFTA_RANGE_FROM_DATA), true);
	const enum match passes =
		exceeds(bits, nft_constant(data, NFTA_RANGE_TO_DATA), false);

	return inverted_if(nft_number(data, NFTA_RANGE_OP) == NFT_RANGE_NEQ,
			   MIN(reaches, inverted_if(true, passes)));
}

/* Of its operations, only `(x & mask) ^ xor` has both constants. */
static enum match run_bitwise(struct matcher *matcher,
			      const struct nlattr *data)
{
	const struct bits from = registers(matcher, data, NFTA_BITWISE_SREG);
	const struct bits to = registers(matcher, data, NFTA_BITWISE_DREG);
	const struct nlattr *mask = nft_constant(data, NFTA_BITWISE_MASK);
	const struct nlattr *flip = nft_constant(data, NFTA_BITWISE_XOR);

	if (!fits(from, mask) || !fits(to, mask) || !flip ||
	    nla_len(flip) != nla_len(mask)) {
		destination(matcher, data, NFTA_BITWISE_DREG);
		return MATCH_ALWAYS;
	}
	for (int i = 0; i < nla_len(mask); i++) {
		const uint8_t kept = ((const uint8_t *)nla_data(mask))[i];

		to.value[i] = (from.value[i] & kept) ^
			      ((const uint8_t *)nla_data(flip))[i];
		to.known[i] = from.known[i] | (uint8_t)~kept;
	}
	return MATCH_ALWAYS;
}

static enum match run_meta(struct matcher *matcher, const struct nlattr *data)
{
	sample_meta(matcher->sample, nft_number(data, NFTA_META_KEY),
		    destination(matcher, data, NFTA_META_DREG));
	return MATCH_ALWAYS;
}

static enum match run_ct(struct matcher *matcher, const struct nlattr *data)
{
	sample_ct(matcher->sample, nft_number(data, NFTA_CT_KEY),
		  matcher->ruleset->untracks,
		  destination(matcher, data, NFTA_CT_DREG));
	return MATCH_ALWAYS;
}

static enum match run_payload(struct matcher *matcher,
			      const struct nlattr *data)
{
	struct bits to = destination(matcher, data, NFTA_PAYLOAD_DREG);
	const size_t length = nft_number(data, NFTA_PAYLOAD_LEN);

	if (length > to.size)
		return MATCH_ALWAYS;
	/* The kernel clears the rest of the last register. */
	for (size_t i = length; i % NFT_REG32_SIZE; i++) {
		to.value[i] = 0;
		to.known[i] = UINT8_MAX;
	}
	to.size = length;
	sample_payload(matcher->sample, nft_number(data, NFTA_PAYLOAD_BASE),
		       nft_number(data, NFTA_PAYLOAD_OFFSET), to);
	return MATCH_ALWAYS;
}

static bool ends_interval(const struct nlattr *element)
{
	const uint32_t flags = nft_number(element, NFTA_SET_ELEM_FLAGS);

	return flags != NO_NUMBER && flags & NFT_SET_ELEM_INTERVAL_END;
}

/* Where one interval ends and the next begins, it is the next that counts. */
static bool lies_after(const struct nlattr *element, const struct nlattr *other)
{
	const struct nlattr *key = nft_constant(element, NFTA_SET_ELEM_KEY);
	const struct nlattr *rival = nft_constant(other, NFTA_SET_ELEM_KEY);
	const int order =
		nla_memcmp(key, nla_data(rival), (size_t)nla_len(rival));

	return order ? order > 0 : ends_interval(other);
}

/* The elements are the bounds of the intervals, in no order. */
static enum match find_interval(const struct nft_set *set, struct bits bits,
				element_visitor *visit, void *ctx)
{
	const struct nlattr *floor = NULL;
	bool straddles = false;

	for_each_item(element, set->elements) {
		/* A concatenation's ranges are field by field. */
		const enum match reached =
			nft_child(*element, NFTA_SET_ELEM_KEY_END)
				? MATCH_MAYBE
				: exceeds(bits,
					  nft_constant(*element,
						       NFTA_SET_ELEM_KEY),
					  true);

		if (reached == MATCH_ALWAYS &&
		    (!floor || lies_after(*element, floor)))
			floor = *element;
		if (reached == MATCH_MAYBE && !ends_interval(*element))
			visit(*element, ctx);
		straddles |= reached == MATCH_MAYBE;
	}
	if (!floor || ends_interval(floor))
		return straddles ? MATCH_MAYBE : MATCH_NEVER;
	visit(floor, ctx);
	return straddles ? MATCH_MAYBE : MATCH_ALWAYS;
}

static enum match find_key(const struct nft_set *set, struct bits bits,
			   element_visitor *visit, void *ctx)
{
	enum match best = MATCH_NEVER;

	for_each_item(element, set->elements) {
		const enum match match =
			equals(bits, nft_constant(*element, NFTA_SET_ELEM_KEY));

		if (match != MATCH_NEVER)
			visit(*element, ctx);
		if (match > best)
			best = match;
	}
	return best;
}

static enum match find_in_set(struct matcher *matcher, const char *name,
			      struct bits key, element_visitor *visit,
			      void *ctx)
{
	const struct nft_set *set =
		ruleset_set(matcher->ruleset, matcher->table, name);

	if (!set) {
		visit(NULL, ctx);
		return MATCH_MAYBE;
	}
	return (set->has_intervals ? find_interval : find_key)(set, key, visit,
							       ctx);
}

enum match match_lookup(struct matcher *matcher, const struct nlattr *data,
			element_visitor *visit, void *ctx)
{
	return find_in_set(matcher, nft_text(data, NFTA_LOOKUP_SET),
			   registers(matcher, data, NFTA_LOOKUP_SREG), visit,
			   ctx);
}

static void ignore_element(const struct nlattr *element, void *ctx)
{
	(void)element;
	(void)ctx;
}

static enum match run_lookup(struct matcher *matcher, const struct nlattr *data)
{
	const enum match found =
		match_lookup(matcher, data, ignore_element, NULL);

	destination(matcher, data, NFTA_LOOKUP_DREG);
	return inverted_if(
		nft_number(data, NFTA_LOOKUP_FLAGS) == NFT_LOOKUP_F_INV, found);
}

/* A map may have no object for the key, and a limit or a quota may end the rule. */
static enum match run_objref(struct matcher *matcher, const struct nlattr *data)
{
	const enum match found =
		find_in_set(matcher, nft_text(data, NFTA_OBJREF_SET_NAME),
			    registers(matcher, data, NFTA_OBJREF_SET_SREG),
			    ignore_element, NULL);

	return MIN(found, MATCH_MAYBE);
}

/* `-m conntrack --ctstate`, which `-m state` stands for too. */
static enum match run_xt_conntrack(const struct matcher *matcher,
				   const struct nlattr *data)
{
	/* Revision 3 adds to the end of this. */
	struct xt_conntrack_mtinfo2 info = {};
	enum match match;

	nla_memcpy(&info, nft_child(data, NFTA_MATCH_INFO), sizeof(info));
	if (nft_number(data, NFTA_MATCH_REV) < 2 ||
	    !(info.match_flags & XT_CONNTRACK_STATE) ||
	    info.state_mask & XT_CONNTRACK_STATE_UNTRACKED)
		return MATCH_MAYBE;
	match = inverted_if(info.invert_flags & XT_CONNTRACK_STATE,
			    info.state_mask & sample_state(matcher->sample)
				    ? MATCH_ALWAYS
				    : MATCH_NEVER);
	return info.match_flags &
			       ~(XT_CONNTRACK_STATE | XT_CONNTRACK_STATE_ALIAS)
		       ? MIN(match, MATCH_MAYBE)
		       : match;
}

/* `-m addrtype --dst-type LOCAL`, which guards Docker's DNAT rules. */
static enum match run_xt_addrtype(const struct matcher *matcher,
				  const struct nlattr *data)
{
	struct xt_addrtype_info_v1 info = {};

	nla_memcpy(&info, nft_child(data, NFTA_MATCH_INFO), sizeof(info));
	return matcher->sample->is_transit &&
			       nft_number(data, NFTA_MATCH_REV) == 1 &&
			       info.dest == XT_ADDRTYPE_LOCAL && !info.flags
		       ? MATCH_NEVER
		       : MATCH_MAYBE;
}

static enum match run_xt_match(struct matcher *matcher,
			       const struct nlattr *data)
{
	const char *name = nft_text(data, NFTA_MATCH_NAME);

	if (strcmp(name, "conntrack") == 0)
		return run_xt_conntrack(matcher, data);
	if (strcmp(name, "addrtype") == 0)
		return run_xt_addrtype(matcher, data);
	return strcmp(name, "comment") == 0 ? MATCH_ALWAYS : MATCH_MAYBE;
}

enum match match_expression(struct matcher *matcher, const char *name,
			    const struct nlattr *data)
{
	static const char *const inert[] = { "counter", "log", "immediate",
					     "target", NULL };
	static const struct {
		const char *name;
		enum match (*run)(struct matcher *matcher,
				  const struct nlattr *data);
	} kinds[] = {
		{ "meta", run_meta },	  { "payload", run_payload },
		{ "ct", run_ct },	  { "bitwise", run_bitwise },
		{ "cmp", run_cmp },	  { "range", run_range },
		{ "lookup", run_lookup }, { "match", run_xt_match },
		{ "objref", run_objref },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return kinds[i].run(matcher, data);
	memset(matcher->known, 0, sizeof(matcher->known));
	return is_one_of(name, inert) ? MATCH_ALWAYS : MATCH_MAYBE;
}
