# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The library of the namespace tests. The network is drawn in topology.sh.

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

# Lists of variants, each MODE-FIREWALL. The firewalls are in firewall.sh.
# shellcheck disable=SC2034 # For the topics.
readonly \
	EACH_MODE="native-open generic-open tc-open" \
	EACH_FIREWALL="native-open native-stateful" \
	EACH_RULESET="native-forgetful tc-stateful generic-open" \
	FIREWALLED="native-forgetful generic-stateful tc-forgetful" \
	EVERYWHERE="native-forgetful native-open generic-stateful tc-open tc-forgetful"
