# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The library of the namespace tests:
#
#   topology.sh   draws and builds the network: configure, add_host, cable, plug_wan
#   traffic.sh    talk, ask, pings, stream, flowing, flowing_by, stalled, frame,
#                 copy_file
#   xnat.sh       load, use_interfaces, query, flow, start_measuring,
#                 expect_offloaded, expect_dropped, refused
#   watch.sh      count, expect_count, capture, allow_leaks
#   firewall.sh   rules, permit, forbid, flush_conntrack
#   process.sh    on, spawn, signal, stop
#   expect.sh     exits, succeeds, retry, need, skip
#
# tests/lib/assert.sh adds expect, expect_match and wait_for.

# shellcheck source=tests/lib/assert.sh
source "$LIB/../../lib/assert.sh"
# shellcheck source=tests/lib/runner.sh
source "$LIB/../../lib/runner.sh"
# shellcheck source=tests/netns/lib/expect.sh
source "$LIB/expect.sh"
# shellcheck source=tests/netns/lib/process.sh
source "$LIB/process.sh"
# shellcheck source=tests/netns/lib/topology.sh
source "$LIB/topology.sh"
# shellcheck source=tests/netns/lib/firewall.sh
source "$LIB/firewall.sh"
# shellcheck source=tests/netns/lib/watch.sh
source "$LIB/watch.sh"
# shellcheck source=tests/netns/lib/xnat.sh
source "$LIB/xnat.sh"
# shellcheck source=tests/netns/lib/traffic.sh
source "$LIB/traffic.sh"

# Common lists of variants. A variant is MODE-FIREWALL, where MODE is the value of
# load's --mode and FIREWALL is one of those in firewall.sh.
# shellcheck disable=SC2034 # For the topics.
readonly \
	EACH_MODE="native-open generic-open tc-open" \
	EACH_FIREWALL="native-open native-stateful" \
	EACH_RULESET="native-ctflush tc-stateful generic-open" \
	FIREWALLED="native-ctflush generic-stateful tc-ctflush" \
	EVERYWHERE="native-ctflush native-open generic-stateful tc-open tc-ctflush"
