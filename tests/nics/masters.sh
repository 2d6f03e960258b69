# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# NICs that have a master device. Each test leaves the network as it found it.
: "${public:?}"

# refuses REGEX ARGUMENT...
refuses() {
	expect_match "load ${*:2}" \
		"$(board "xnat load ${*:2} 2>&1; echo status \$?" | xargs -d '\n')" "$1.* status 1$"
}

wan_in_a_vrf() {
	board "xnat load --mode tc eth0 eth1 && ip link add blue up type vrf table 10 &&" \
		"ip link set eth1 master blue && ip route add default via 203.0.113.2 dev eth1 &&" \
		"ip route add 192.168.1.0/24 dev eth0 table 10"
	traffic_udp "$public"
	board xnat unload
	refuses 'eth1 is in the VRF blue' eth0 eth1
	refuses 'blue is a VRF' eth0 blue
	board "ip link delete blue && ip route replace default via 203.0.113.2"
}
