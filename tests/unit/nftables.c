// SPDX-License-Identifier: GPL-2.0-only
/* Reading and evaluating nftables messages that are malformed or costly. */
#include "unit.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <netlink/attr.h>

#include "../fuzz/mock_nftables.h"
#include "doctor/nftables/eval.h"

#define AUTO_RULESET CLEANUP(ruleset_free)

static _Alignas(struct nlmsghdr) uint8_t dump[1 << 14];
static size_t dump_size;
static struct nl_msg *message;
static struct nlattr *nests[8];
static size_t depth;

static const struct device lan = { .ifindex = 2, .name = "lan0" };
static const struct device wan = { .ifindex = 3, .name = "wan0" };
static const struct sample sample = { .in = &lan, .out = &wan };

static void open_nest(int type)
{
	nests[depth++] = nla_nest_start(message, type);
}

static void close_nests(size_t keep)
{
	while (depth > keep)
		nla_nest_end(message, nests[--depth]);
}

static void put_number(int type, uint32_t value)
{
	nla_put_u32(message, type, htonl(value));
}

static void put_constant(int type, const void *value, int size)
{
	open_nest(type);
	nla_put(message, NFTA_DATA_VALUE, size, value);
	close_nests(depth - 1);
}

static void end_message(void)
{
	if (!message)
		return;
	close_nests(0);
	memcpy(dump + dump_size, nlmsg_hdr(message),
	       nlmsg_hdr(message)->nlmsg_len);
	dump_size += nlmsg_hdr(message)->nlmsg_len;
	nlmsg_free(message);
	message = NULL;
}

/* Every type of message has its table's name as attribute 1. */
static void begin_message(int type)
{
	const struct nfgenmsg header = { .nfgen_family = NFPROTO_IPV4 };

	end_message();
	message = netlink_request(NFNL_SUBSYS_NFTABLES << 8 | type, 0, &header,
				  sizeof(header));
	nla_put_string(message, NFTA_TABLE_NAME, "filter");
}

static void add_chain(const char *name)
{
	begin_message(NFT_MSG_NEWCHAIN);
	nla_put_string(message, NFTA_CHAIN_NAME, name);
}

/* A table with an empty base chain, "forward", that accepts. */
static void begin_ruleset(void)
{
	dump_size = 0;
	begin_message(NFT_MSG_NEWTABLE);
	add_chain("forward");
	open_nest(NFTA_CHAIN_HOOK);
	put_number(NFTA_HOOK_HOOKNUM, NF_INET_FORWARD);
}

static void add_rule(const char *chain)
{
	begin_message(NFT_MSG_NEWRULE);
	nla_put_string(message, NFTA_RULE_CHAIN, chain);
}

static void add_expression(const char *name)
{
	if (!depth)
		open_nest(NFTA_RULE_EXPRESSIONS);
	close_nests(1);
	open_nest(NFTA_LIST_ELEM);
	nla_put_string(message, NFTA_EXPR_NAME, name);
	open_nest(NFTA_EXPR_DATA);
}

static void add_verdict(int32_t code)
{
	add_expression("immediate");
	put_number(NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
	open_nest(NFTA_IMMEDIATE_DATA);
	open_nest(NFTA_DATA_VERDICT);
	put_number(NFTA_VERDICT_CODE, (uint32_t)code);
}

static void add_jump(const char *from, const char *to)
{
	add_rule(from);
	add_verdict(NFT_JUMP);
	nla_put_string(message, NFTA_VERDICT_CHAIN, to);
}

/* Starts a rule that loads the name "lan0" into register 1. */
static void add_iifname_rule(void)
{
	add_rule("forward");
	add_expression("meta");
	put_number(NFTA_META_KEY, NFT_META_IIFNAME);
	put_number(NFTA_META_DREG, NFT_REG_1);
}

/* Drops what comes from an interface in the set of intervals, whose elements follow. */
static void add_lookup_and_set(void)
{
	add_iifname_rule();
	add_expression("lookup");
	put_number(NFTA_LOOKUP_SREG, NFT_REG_1);
	nla_put_string(message, NFTA_LOOKUP_SET, "set");
	add_verdict(NF_DROP);
	begin_message(NFT_MSG_NEWSET);
	nla_put_string(message, NFTA_SET_NAME, "set");
	put_number(NFTA_SET_FLAGS, NFT_SET_INTERVAL);
	begin_message(NFT_MSG_NEWSETELEM);
	nla_put_string(message, NFTA_SET_ELEM_LIST_SET, "set");
}

static bool read_ruleset(struct ruleset *ruleset)
{
	end_message();
	mock_nftables(dump, dump_size);
	return ruleset_dump(ruleset);
}

static bool drops(void)
{
	struct ruleset ruleset AUTO_RULESET = {};
	struct culprit culprit;

	assert_true(read_ruleset(&ruleset));
	return nft_eval_drops(&ruleset, &sample, &culprit);
}

TEST(nft_rule_without_expressions_does_nothing)
{
	begin_ruleset();
	add_rule("forward");
	assert_false(drops());
	add_rule("forward");
	add_verdict(NF_DROP);
	assert_true(drops());
}

TEST(nft_set_without_a_list_is_empty)
{
	begin_ruleset();
	add_lookup_and_set();
	assert_false(drops());
}

TEST(nft_name_without_an_end_is_empty)
{
	struct ruleset ruleset AUTO_RULESET = {};

	begin_ruleset();
	begin_message(NFT_MSG_NEWCHAIN);
	nla_put(message, NFTA_CHAIN_NAME, 4, "name");
	assert_true(read_ruleset(&ruleset));
	assert_string_equal(ruleset.chains.items[1].name, "");
}

/* Its padding would make this one a verdict of 0, which is NF_DROP. */
TEST(nft_short_number_is_absent)
{
	begin_ruleset();
	close_nests(0);
	nla_put_u8(message, NFTA_CHAIN_POLICY, 0);
	assert_false(drops());
}

/* To read its family would be to read past it, which ASan reports. */
TEST(nft_message_without_a_header_is_ignored)
{
	struct ruleset ruleset AUTO_RULESET = {};

	begin_ruleset();
	end_message();
	message = nlmsg_alloc_simple(
		NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_NEWTABLE, 0);
	assert_true(read_ruleset(&ruleset));
	assert_int_equal(ruleset.tables.count, 1);
}

TEST(nft_scattered_rules_of_a_chain_are_unreadable)
{
	struct ruleset ruleset AUTO_RULESET = {};

	begin_ruleset();
	add_chain("other");
	add_jump("forward", "other");
	add_jump("other", "missing");
	add_jump("forward", "other");
	assert_false(read_ruleset(&ruleset));
}

TEST(nft_bitwise_with_a_short_operand_is_unknown)
{
	for (int size = 3; size <= 4; size++) {
		begin_ruleset();
		add_iifname_rule();
		add_expression("bitwise");
		put_number(NFTA_BITWISE_SREG, NFT_REG_1);
		put_number(NFTA_BITWISE_DREG, NFT_REG_1);
		put_constant(NFTA_BITWISE_MASK, "\xff\xff\xff\xff", 4);
		put_constant(NFTA_BITWISE_XOR, "\0\0\0\0", size);
		add_expression("cmp");
		put_number(NFTA_CMP_SREG, NFT_REG_1);
		put_number(NFTA_CMP_OP, NFT_CMP_EQ);
		put_constant(NFTA_CMP_DATA, "lan0", 4);
		add_verdict(NF_DROP);
		assert_int_equal(drops(), size == 4);
	}
}

/* The longer key must not be compared with what follows the shorter one. */
TEST(nft_keys_of_two_lengths_are_ordered)
{
	begin_ruleset();
	add_lookup_and_set();
	open_nest(NFTA_SET_ELEM_LIST_ELEMENTS);
	open_nest(NFTA_LIST_ELEM);
	put_constant(NFTA_SET_ELEM_KEY, "lan0", 4);
	put_number(NFTA_SET_ELEM_FLAGS, 0);
	close_nests(1);
	open_nest(NFTA_LIST_ELEM);
	put_constant(NFTA_SET_ELEM_KEY, "lan0\0\0\0\0", 8);
	put_number(NFTA_SET_ELEM_FLAGS, NFT_SET_ELEM_INTERVAL_END);
	assert_false(drops());
}

static void count_action(const struct culprit *culprit, const char *action,
			 void *ctx)
{
	(void)culprit;
	(void)action;
	++*(unsigned int *)ctx;
}

/* There are 4^8 ways to the last chain. */
TEST(nft_chain_is_evaluated_once)
{
	static const char *const names[] = { "forward", "1", "2", "3", "4",
					     "5",	"6", "7", "8" };
	struct ruleset ruleset AUTO_RULESET = {};
	unsigned int actions = 0;

	begin_ruleset();
	for (size_t i = 1; i < ARRAY_SIZE(names); i++) {
		add_chain(names[i]);
		for (int jumps = 0; jumps < 4; jumps++)
			add_jump(names[i - 1], names[i]);
	}
	/* The rule drops only some packets, so that each jump is reached. */
	add_rule("8");
	add_expression("limit");
	add_verdict(NF_DROP);
	assert_true(read_ruleset(&ruleset));
	nft_eval_actions(&ruleset, &sample, count_action, &actions);
	assert_int_equal(actions, 1);
}

TEST(nft_loop_of_chains_ends)
{
	begin_ruleset();
	add_chain("loop");
	add_jump("forward", "loop");
	for (int jumps = 0; jumps < 8; jumps++)
		add_jump("loop", "loop");
	assert_false(drops());
}
