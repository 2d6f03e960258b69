# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# xnat itself on these NICs.
: "${public:?}" "${far:?}" "${far_mac:?}"

xdp_packets() {
	board xnat stats -j | jq -e .xdp.packets
}

xdp_has_offloaded() {
	(($(xdp_packets) > $1))
}

# A batch each way. $from_wan is the header of those that come from the WAN.
exchange() {
	clear_counters
	send eth0 pass "$1" 1400
	eventually "wan_routed == $1"
	header=${from_wan-$(ethernet 02:00:00:00:00:02 "$far_mac")} \
		destination=${outside-$public} send eth1 pass "$1" 1400
	eventually "lan_routed == $1"
}

# The first exchanges open the flow. Generic XDP has room for 8 frames at once.
xnat_offloads() {
	local before

	exchange 1
	exchange 1
	before=$(xdp_packets)
	for _ in {1..10}; do
		exchange 8
		assert 'lan_translated == 8 && wan_translated == 8'
		assert_intact
	done
	xdp_has_offloaded $((before + 150)) || fail "XDP did not offload 160 packets: $(board xnat stats)"
}

# Linux 6.12 is asked for a driver's features, and its answer is final.
case_xnat_is_native() {
	detach eth0 eth1
	loads native
	xnat_offloads
	board xnat unload
}

# The WAN is a GRE tunnel from 192.0.2.1 to 192.0.2.2, on VLAN 100.
case_xnat_gre_on_vlan() {
	local outside=10.0.0.2 from_wan

	# The outer packet has 1410 bytes, and so this checksum.
	from_wan=$(ethernet 02:00:00:00:00:02 "$far_mac" 810000640800)
	from_wan+=4500058200000000402ff149c0000202c000020100000800
	detach eth0 eth1
	board "ip link add link eth1 name vlan100 up type vlan id 100 &&" \
		"ip address add 192.0.2.1/24 dev vlan100 &&" \
		"ip neighbour add 192.0.2.2 lladdr $far_mac dev vlan100 &&" \
		"ip link add gre1 up type gre local 192.0.2.1 remote 192.0.2.2 &&" \
		"ip address add $outside/24 dev gre1 && ip route add $far dev gre1 &&" \
		"xnat load eth0 gre1"
	expect_json "$(board ip -j link show)" \
		'[.[] | select(.xdp.mode == 1).ifname] == ["eth0", "eth1"]'
	xnat_offloads
	assert 'wan_tagged == 8 && wan_tunnelled == 8 && !lan_tagged && !lan_tunnelled'
	board "xnat unload && ip link delete gre1 && ip link delete vlan100"
}

# It is loaded and unloaded under traffic, with which the kernel goes on meanwhile.
case_xnat_polls() {
	local before

	detach eth0 eth1
	start_traffic pass
	flows routed
	loads native --no-nat --stateless --poll all
	expect "threaded" "$(board cat '/sys/class/net/eth?/threaded')" = $'1\n1'
	wait_for "XDP to take over" xdp_has_offloaded 256
	# XDP's first frames may overtake those in the kernel's queue.
	flows routed
	clear_counters
	before=$(xdp_packets)
	flows routed
	xdp_has_offloaded $((before + 256)) || fail "XDP did not offload them: $(board xnat stats)"
	assert_intact
	board xnat unload
	flows routed
	stop_traffic
	attach eth0 eth1
	forwards
}
