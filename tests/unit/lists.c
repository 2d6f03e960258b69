// SPDX-License-Identifier: GPL-2.0-only
/* The settings that are lists. */
#include "unit.h"

static void assert_range(const struct xnat_range *range, uint32_t first,
			 uint32_t last, uint32_t before)
{
	assert_int_equal(range->first, first);
	assert_int_equal(range->last, last);
	assert_int_equal(range->before, before);
}

TEST(lists_split_at_commas_and_blanks)
{
	assert_prints("lan", "a,bb ,\tccc,,d e,", "a bb ccc d e");
	assert_prints("outside-ports", ",1 2,\t3", "1 2 3");
	assert_value_refused("outside-ports", " , ", "give at least one");
}

TEST(list_with_a_bad_entry_adds_none)
{
	assert_value_refused("outside-ports", "1, 2, x", "'x' is not a port");
	assert_value_refused("lan", "a b a", "a is named twice");
}

TEST(each_list_stops_at_its_limit)
{
	assert_limit("outside-address", "203.0.113.", "", 16);
	assert_limit("outside-ports", "", "", 64);
	assert_limit("nat-from", "10.", ".0.0/16", 32);
	assert_limit("no-nat-to", "10.", ".0.0/16", 32);
	assert_limit("allow-in", "tcp:", "", 32);
	assert_limit("keep-in-kernel", "udp:", "", 32);
}

/* Cut short, some of these would read as port 8, 80 or 808. */
TEST(long_entry_is_never_cut)
{
	char text[2 * WORD_SIZE];

	for (int width = WORD_SIZE; width < WORD_SIZE + 8; width++) {
		snprintf(text, sizeof(text), "%0*d", width, 8080);
		assert_value_refused("outside-ports", text, "is too long");
		assert_value_refused("keep-in-kernel", text, "is too long");
	}
}

TEST(outside_addresses_are_counted_ranges)
{
	const struct settings *settings =
		parsed("outside-address = 1.0.0.9, 2.0.0.0/30\n"
		       "outside-address = 3.0.0.255-3.0.1.1");

	assert_int_equal(settings->lengths.addresses, 3);
	assert_range(&settings->lists.addresses[0], 0x01000009, 0x01000009, 0);
	assert_range(&settings->lists.addresses[1], 0x02000000, 0x02000003, 1);
	assert_range(&settings->lists.addresses[2], 0x030000ff, 0x03000101, 5);
	assert_prints("outside-address", "1.0.0.9-1.0.0.9 2.0.0.0/16",
		      "1.0.0.9 2.0.0.0-2.0.255.255");
}

TEST(bad_outside_addresses_are_refused)
{
	static const char name[] = "outside-address";

	assert_value_refused(name, "1.0.0.2-1.0.0.1", "runs backwards");
	assert_value_refused(name, "1.0.0.0-1.1.0.0", "the limit is 65536");
	assert_value_refused(name, "2.0.0.0/15", "the limit is 65536");
	assert_value_refused(name, "1.0.0.1-9", "'9' is not an IPv4 address");
	assert_value_refused(name, "127.0.0.0/24", "that a host can have");
	assert_value_refused(name, "1.0.0.0/30 1.0.0.3", "1.0.0.3 overlaps");
}

TEST(outside_ports_are_counted_ranges)
{
	const struct settings *settings =
		parsed("outside-ports = 2000-2999, 1, 3000-65535");

	assert_int_equal(settings->lengths.ports, 3);
	assert_range(&settings->lists.ports[0], 2000, 2999, 0);
	assert_range(&settings->lists.ports[1], 1, 1, 1000);
	assert_range(&settings->lists.ports[2], 3000, 65535, 1001);
	assert_prints("outside-ports", "7-7 8-9", "7 8-9");
}

TEST(bad_ports_are_refused)
{
	static const char *const texts[] = { "0",	   "65536",   "65537",
					     "4294967297", "1-65536", "1-",
					     "-1",	   "1-2-3",   "ssh" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_value_refused("outside-ports", texts[i],
				     "not a port from 1 to 65535");
	assert_value_refused("outside-ports", "9-8", "9-8 runs backwards");
	assert_value_refused("outside-ports", "5-9 9-12", "9-12 overlaps");
	assert_value_refused("outside-ports", "5-9 1-5", "1-5 overlaps");
}

TEST(prefixes_reach_their_own_lists)
{
	const struct settings *settings = parsed(
		"nat-from = 100.64.0.0/10\nno-nat-to = 0.0.0.0/0 10.0.0.1");
	const struct xnat_lists *lists = &settings->lists;

	assert_int_equal(settings->lengths.nat_from, 1);
	assert_int_equal(lists->nat_from[0].addr, htonl(0x64400000));
	assert_int_equal(lists->nat_from[0].mask, htonl(0xffc00000));
	assert_int_equal(settings->lengths.no_nat_to, 2);
	assert_int_equal(lists->no_nat_to[0].mask, 0);
	assert_int_equal(lists->no_nat_to[1].mask, UINT32_MAX);
	assert_prints("no-nat-to", "0.0.0.0/0 10.0.0.1/32",
		      "0.0.0.0/0 10.0.0.1");
	assert_prints("nat-from", "Private",
		      "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16");
}

TEST(bad_prefixes_are_refused)
{
	assert_value_refused("nat-from", "10.0.0.0/33", "from 0 to 32 bits");
	assert_value_refused("nat-from", "10.0.0.0/", "from 0 to 32 bits");
	assert_value_refused("nat-from", "10/8", "'10' is not an IPv4 address");
	assert_value_refused("no-nat-to", "192.168.1.1/24",
			     "did you mean 192.168.1.0/24?");
}

TEST(allow_in_takes_protocols_and_ports)
{
	const struct xnat_match expected[] = {
		{ .protocol = IPPROTO_UDP, .first = 5000, .last = 5010 },
		{ .protocol = IPPROTO_GRE, .last = 65535 },
	};

	assert_memory_equal(
		parsed("allow-in = udp:5000-5010, 47")->lists.allow_in,
		expected, sizeof(expected));
	assert_prints("allow-in", "TCP:22 17:53 udp icmp 50 255",
		      "tcp:22 udp:53 udp icmp esp 255");
	assert_value_refused("allow-in", "icmp:8", "only tcp and udp have");
	assert_value_refused("allow-in", "tcp:", "is not a port");
	assert_value_refused("allow-in", "ssh", "'ssh' is not a protocol");
	assert_value_refused("allow-in", "0", "'0' is not a protocol");
	assert_value_refused("allow-in", "256", "'256' is not a protocol");
}

TEST(keep_in_kernel_takes_hosts_ports_and_marks)
{
	const struct xnat_match expected[] = {
		{ .host = { htonl(0x0a010000), htonl(0xffff0000) },
		  .last = 65535 },
		{ .first = 47, .last = 47 },
		{ .protocol = IPPROTO_TCP, .first = 80, .last = 81 },
		{ .mark = 0x10, .mark_mask = 0xf0, .last = 65535 },
	};

	assert_memory_equal(
		parsed("keep-in-kernel = 10.1.0.0/16 47 tcp:80-81 mark:16/0xf0")
			->lists.keep,
		expected, sizeof(expected));
	assert_prints("keep-in-kernel",
		      "10.0.0.5 0.0.0.0/0 1-65535 GRE MARK:16 mark:0/1",
		      "10.0.0.5 0.0.0.0/0 1-65535 gre mark:0x10 mark:0x0/0x1");
}

TEST(bad_keep_in_kernel_is_refused)
{
	static const char name[] = "keep-in-kernel";

	assert_value_refused(name, "laptop",
			     "'laptop' is not an address, a port,");
	assert_value_refused(name, "laptop.lan", "not an IPv4 address");
	assert_value_refused(name, "65536", "not a port from 1 to 65535");
	assert_value_refused(name, "tcp:0", "not a port from 1 to 65535");
}

TEST(kept_mark_must_be_able_to_match)
{
	static const char name[] = "keep-in-kernel";

	assert_value_refused(name, "mark:", "not a mark");
	assert_value_refused(name, "mark:0x11/0xf0", "the mask must cover");
	assert_value_refused(name, "mark:0/0", "the mask must cover");
}
