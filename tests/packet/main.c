// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: packet-test [PATTERN]
 *
 * Runs the rows whose name/protocol/path matches PATTERN, or all. It needs
 * root, or else an empty network namespace with CAP_BPF, CAP_PERFMON,
 * CAP_NET_ADMIN and CAP_NET_RAW.
 */
#include <fnmatch.h>

#include "link_stack.h"
#include "map_edit.h"
#include "replay.h"
#include "row.h"

#define MAX_TESTS 4096

struct test {
	const struct row *row;
	enum path path;
	uint8_t protocol;
	bool ipv6;
	bool encap;
	char name[112];
};

static const struct {
	uint32_t trait;
	uint8_t number;
	const char *name;
} protocols[] = {
	{ UDP, IPPROTO_UDP, "udp" },	{ TCP, IPPROTO_TCP, "tcp" },
	{ ECHO, IPPROTO_ICMP, "echo" }, { GRE, IPPROTO_GRE, "gre" },
	{ ESP, IPPROTO_ESP, "esp" },	{ UDP6, IPPROTO_UDP, "udp6" },
	{ TCP6, IPPROTO_TCP, "tcp6" },	{ ECHO6, IPPROTO_ICMP, "echo6" },
};

static const char *const path_names[PATHS] = { "xdp", "tc-fast", "tc-helpers" };

static struct test tests[MAX_TESTS];
static size_t test_count;

static void test_add(const struct row *row, size_t protocol, enum path path,
		     bool encap)
{
	struct test *test;

	assert_in_range(test_count, 0, MAX_TESTS - 1);
	test = &tests[test_count++];
	test->row = row;
	test->protocol = protocols[protocol].number;
	test->ipv6 = protocols[protocol].trait & EACH_PROTOCOL6;
	test->path = path;
	test->encap = encap;
	snprintf(test->name, sizeof(test->name), "%s/%s/%s", row->name,
		 protocols[protocol].name, encap ? "encap" : path_names[path]);
}

void row_add(const struct row *row)
{
	const bool full = row->traits >> VARIANT_SHIFT >= FIRST_FULL_VARIANT;

	assert_true(row->traits & (EACH_PROTOCOL | PORTLESS | EACH_PROTOCOL6));
	assert_true(full || !(row->traits & (EACH_PROTOCOL6 | ENCAP_ONLY)));
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (!(row->traits & protocols[i].trait))
			continue;
		for (int path = 0; path < PATHS && !(row->traits & ENCAP_ONLY);
		     path++)
			test_add(row, i, path, false);
		if (full)
			test_add(row, i, PATH_XDP, true);
	}
}

static void run_row(void **state)
{
	const struct test *test = *state;
	struct flow flow;

	network_reset();
	replay_forget();
	router_reset(test->row->traits >> VARIANT_SHIFT);
	link_stacks_reset();
	if (test->encap)
		entries_clear(MAP_ENCAP_CACHE);
	env = (struct test_env){ .path = test->path, .encap = test->encap };
	flow = (test->ipv6 ? flow6_between : flow_between)(test->protocol, C1,
							   40000, S1);
	test->row->run(&flow);
}

static bool run_matching(const char *pattern)
{
	static struct CMUnitTest chosen[MAX_TESTS];
	size_t count = 0;

	for (size_t i = 0; i < test_count; i++)
		if (fnmatch(pattern, tests[i].name, 0) == 0)
			chosen[count++] = (struct CMUnitTest){
				.name = tests[i].name,
				.test_func = run_row,
				.initial_state = &tests[i],
			};
	if (!count)
		print_error("no test matches '%s'\n", pattern);
	return count &&
	       !_cmocka_run_group_tests("packet", chosen, count, NULL, NULL);
}

int main(int argc, char **argv)
{
	const bool passed = network_create() && replay_listen() &&
			    router_create() &&
			    run_matching(argc > 1 ? argv[1] : "*");

	router_destroy();
	network_destroy();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
