// SPDX-License-Identifier: GPL-2.0-only
/* What `restore` makes of clocks, and of interfaces' names. */
#include "state/downtime.h"
#include "snapshot/restore.h"
#include "snapshot_sample.h"
#include "unit.h"

#define SOME_DAY UINT64_C(1767225600000)
#define YEAR_2000 UINT64_C(946684800000)
#define LATER XNAT_NO_IFINDEX

#define LAN(text, index)                      \
	{                                     \
		text, index, .role = XNAT_LAN \
	}
#define WAN(text, index)                      \
	{                                     \
		text, index, .role = XNAT_WAN \
	}

TEST(downtime_follows_clocks_that_are_set)
{
	assert_int_equal(downtime_between(SOME_DAY, SOME_DAY + 90500), 90500);
	assert_int_equal(downtime_between(SOME_DAY, 2 * SOME_DAY), SOME_DAY);
	assert_int_equal(downtime_between(SOME_DAY, SOME_DAY - 10000), 0);
}

TEST(downtime_is_unknown_by_a_wrong_clock)
{
	static const uint64_t rows[][2] = {
		{ SOME_DAY, SOME_DAY - 10001 },
		{ SOME_DAY, 0 },
		{ SOME_DAY, YEAR_2000 },
		{ YEAR_2000, SOME_DAY },
		{ 0, SOME_DAY },
		{ 30000, 60000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_true(downtime_between(rows[i][0], rows[i][1]) ==
			    DOWNTIME_UNKNOWN);
}

/* The sample has the LANs lan0 and fifteen-letters, and the WAN ppp0. */
static struct {
	const char *settings;
	struct xnat_attachment links[4];
	uint32_t wanted[3];
} routers[] = {
	{ "",
	  { WAN("ppp0", 7), LAN("fifteen-letters", 8), LAN("lan0", 9),
	    LAN("lan2", 10) },
	  { 9, 8, 7 } },
	{ "", { LAN("br0", 2), WAN("eth1", 3) }, { 2, 2, 3 } },
	{ "",
	  { LAN("lan0", 2), LAN("guest", 3), WAN("ppp1", 4) },
	  { 2, 3, 4 } },
	{ "", { LAN("lan0", 2), WAN("ppp0", 0) }, { 2, 0, LATER } },
	{ "", { LAN("a", 2), LAN("b", 3), WAN("c", 4), WAN("d", 5) }, { 0 } },
	{ "", { LAN("ppp0", 2), WAN("lan0", 3) }, { 2, 2, 3 } },
	{ "wan = ppp*\n", { LAN("lan0", 2) }, { 2, 0, LATER } },
	{ "wan = ppp*\n", { LAN("lan0", 2), WAN("ppp1", 3) }, { 2, 0, 3 } },
	{ "lan = lan*\n", { LAN("lan7", 2), WAN("ppp0", 3) }, { LATER, 2, 3 } },
};

TEST(saved_interfaces_go_by_name_and_then_by_role)
{
	static struct instance instance;

	for (size_t i = 0; i < ARRAY_SIZE(routers); i++) {
		uint32_t found[3];

		instance.settings = *parsed(routers[i].settings);
		instance.iflist.items = routers[i].links;
		instance.iflist.count = ARRAY_SIZE(routers[i].links);
		saved_interfaces_match(&instance, &sample_head, found);
		if (memcmp(found, routers[i].wanted, sizeof(found)) != 0)
			fail_msg("router %zu has %u, %u and %u", i, found[0],
				 found[1], found[2]);
	}
}
