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

# make_lan NAME TYPE...: gives the LAN's address to a new device, with eth0's MAC.
make_lan() {
	board "ip address flush eth0 && ip link add $1 address 02:00:00:00:00:01 type ${*:2} &&" \
		"ip address add 192.168.1.1/24 dev $1 && ip link set $1 up"
}

# remove_lan NAME
remove_lan() {
	board "xnat unload && ip link delete $1 && ip link set eth0 mtu 1500 up &&" \
		"ip address add 192.168.1.1/24 dev eth0"
}

# xdp_forwards: once the monitor has seen the bridge learn the host.
xdp_forwards() {
	local wanted

	wanted=$(($(offloaded xdp) + 360))
	traffic_udp "$public"
	has_offloaded xdp $wanted
}

# The program for lower devices resizes packets, which the dispatcher may refuse.
bridge_as_lan() {
	make_lan br0 bridge
	board "ip link set eth0 master br0 && xnat load br0 eth1"
	expect_json "$(board xnat status -j)" '[.interfaces[].mode] == ["native", "native"]'
	wait_for "XDP to forward both ways" xdp_forwards
	remove_lan br0
}

port_has_refused() {
	[[ $(board xnat status) == *'port eth0: tc (its driver refused native XDP)'* ]]
}

jumbo_port_joins() {
	make_lan br0 bridge
	board "ip link set eth0 mtu 9000 && xnat load br0 eth1 && ip link set eth0 master br0"
	wait_for "the bridge to forward" lan ping -c 1 -W 1 192.168.1.1
	wait_for "the monitor to try the port" port_has_refused
	forwards_by tc tcp "$public"
	remove_lan br0
}

# Before Linux 6.3 a bond is not known to have native XDP.
bond_as_lan() {
	local status

	make_lan bond1 bond mode active-backup
	board "ip link set eth0 down && ip link set eth0 master bond1 && xnat load bond1 eth1"
	wait_for "the bond's link" lan ping -c 1 -W 1 192.168.1.1
	status=$(board xnat status)
	expect_match "status" "$status" 'bond1, [0-9.]+, tc |incoming .* TC path, because bond1 is a bond'
	traffic_udp "$public"
	expect "packets by TC" "$(offloaded tc)" -ge 180
	remove_lan bond1
}
