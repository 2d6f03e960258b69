# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- VLAN 10  --+        trunk       lan0 is VLAN 10, wan0 is VLAN 100
#   G  -- VLAN 100 --+-- SW ------- eth0 R lan1 -- C3
#   C2 -- VLAN 200 --+                    R has no VLAN 200

loads() {
	succeeds xnat load --mode "$1" lan0 lan1 wan0
	expect "XDP on the trunk" "$(xdp_mode eth0)" = "$1"
	await_status wan0 xdp
}

# send_from HOST ID: three frames of C1's flow.
send_from() {
	frame "$1" "smac=${MAC[C1]}" "src=$C1" "sport=$SPORT" "id=$2" rounds=3
}

# C1's frames come after C2's, and differ from them only in VLAN and id.
ignores_other_vlan() {
	open_flow C1
	flow_forwarded_by "$1" C1 "$W"
	sniff ingress G isp 3 "udp port $SPORT"
	send_from C2 200
	send_from C1 10
	sniffed ingress
	expect "frames from VLAN 10" "$(grep -c ' id 10,' <<<"$SNIFFED")" -eq 3
}

# trunk_frames DATAPATH: sets SNIFFED to what R makes of a frame each way.
trunk_frames() {
	flow_forwarded_by "$1" C1 "$W"
	sniff trunk SW trunk 6 "udp port $SPORT and ip[4:2] = 77 and ip[8] = 8"
	frame C1 "sport=$SPORT" id=77 ttl=9 tos=0x2a rounds=3
	frame G "dport=$SPORT" id=77 ttl=9 rounds=3
	sniffed trunk
}

same_when_stripped() {
	local in_frame
	open_flow C1
	trunk_frames xdp
	in_frame=$SNIFFED
	expect_match "upward" "$in_frame" "vlan 100, .* $W.$SPORT > $S1"
	expect_match "downward" "$in_frame" "vlan 10, .* > $C1.$SPORT"
	set_features SW trunk txvlan on
	trunk_frames tc
	expect_same "frames on the trunk" "$in_frame" "$SNIFFED"
	ignores_other_vlan tc
}

scenario() {
	local mode
	start_network SW C1 C2 C3
	build_switch
	wire R lan1 C3 eth0
	add_vlan R lan0 eth0 10 address "${MAC[lan0]}"
	add_vlan R wan0 eth0 100 address "${MAC[wan0]}"
	address_lan C1 C2
	address R lan1 "$R_LAN1"
	address C3 eth0 "$C3" "$R_LAN1"
	address_wan "$W"

	for mode in generic native; do
		set_features SW trunk txvlan off
		check "$mode: loads on the trunk" loads $mode
		check "$mode: XDP offloads a plain LAN to a WAN on a VLAN" forwards_by xdp C3 "$W"
		check "$mode: XDP offloads a LAN and a WAN on one trunk" forwards_by xdp C1 "$W"
		check "$mode: a flow's frame on another VLAN goes nowhere" ignores_other_vlan xdp
		check "$mode: stripped tags give the same frames, by TC" same_when_stripped
	done
}
