# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- VLAN 10  --+        trunk
#   G  -- VLAN 100 --+-- SW ------- eth0 R eth1 -- C3, here on lan0
#   C2 -- VLAN 200 --+
#
# First lan0 is a bridge of VLANs 10 and 200. Then br0 filters VLANs, with eth0
# as a trunk port and eth1 as an access port, and lan0 and wan0 are its VLANs.

readonly GUEST=192.168.1.12

bridges_vlan_devices() {
	configure R "link add lan0 up type bridge"
	add_vlan R eth0.10 eth0 10 master lan0
	add_vlan R eth0.200 eth0 200 master lan0
	add_vlan R wan0 eth0 100
	address_lan C1 C2
	address_wan "$W"
	succeeds xnat load lan0 wan0
	forwards_by xdp C1 "$W"
	forwards_by xdp C2 "$W"
}

filters_vlans() {
	succeeds xnat unload
	configure R "link delete "{lan0,wan0,eth0.10,eth0.200} \
		"link add br0 up type bridge vlan_filtering 1 vlan_default_pvid 0" \
		"link set "{eth0,eth1}" master br0"
	printf 'vlan add dev %s\n' "br0 vid "{10,100}" self" "eth0 vid "{10,100} \
		"eth1 vid 10 pvid untagged" | on R bridge -batch -
	add_vlan R lan0 br0 10
	add_vlan R wan0 br0 100
	address_lan
	address_wan "$W"
	address C3 eth0 "$GUEST" "$R_LAN0"
	configure C1 "neighbour flush all"
	configure G "neighbour flush all"
	succeeds xnat load --mode native lan0 wan0
	forwards_by xdp C1 "$W"
}

# follows_membership HOST PORT [FLAG...]
follows_membership() {
	open_flow "$1"
	flow_forwarded_by xdp "$1" "$W"
	on R bridge vlan delete dev "$2" vid 10
	wait_for "the flow to stop" flow_is_silent "$1"
	start_measuring
	flow_is_silent "$1"
	measure
	expect "packets let in" $((BY_XDP + BY_TC + BY_KERNEL)) -eq 0
	on R bridge vlan add dev "$2" vid 10 "${@:3}"
	wait_for "the flow to resume" flow_answers "$1"
	flow_forwarded_by xdp "$1" "$W"
}

scenario() {
	start_network SW C1 C2 C3
	build_switch
	wire R eth1 C3 eth0

	check "XDP offloads a bridge whose ports are VLANs" bridges_vlan_devices
	check "XDP offloads a filtering bridge's trunk port" filters_vlans
	check "XDP offloads its access port" forwards_by xdp C3 "$W"
	check "a VLAN taken off the trunk port stops, and resumes" follows_membership C1 eth0
	check "a VLAN taken off the access port stops, and resumes" \
		follows_membership C3 eth1 pvid untagged
}
