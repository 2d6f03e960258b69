# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The library of the namespace tests. The network is drawn in topology.sh.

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
