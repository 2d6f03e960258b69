# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The LAN is a bridge in R, drawn in common/links.sh. XDP runs on its ports.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

# A second switch in SW, on a new port of br0: lan2.
add_second_switch() {
	cable R lan2 SW uplink2
	set_features SW uplink2 gro on
	configure SW "link add switch2 up type bridge mcast_snooping 0" \
		"link set uplink2 master switch2 up"
	configure R "link set lan2 master br0 up"
	wait_for "the second switch" links_are_up R SW
}

# expect_ports NAME=MODE...: as status has them.
expect_ports() {
	expect "br0's ports" \
		"$(interface br0 'ports | map("\(.name)=\(.mode)") | join(" ")')" = "$*"
}

# set_port DEVICE SETTING...
set_port() {
	on R bridge link set dev "$@"
}

quick offloaded
variants offloaded native-ctflush generic-stateful tc-open
test_offloaded() {
	build_bridge
	load
	stream first C1 tcp "$S1"
	stream second C3 udp "$S1"
	flowing_at_best first second
	expect_match "C3" "$(seen_as second)" " $W:"
	stop first second
	talk_all C1 "$S1" "$W"
	start_measuring
	copy_file C3 S2
	expect_offloaded 1000 "$OPENING"
}

variants status_and_unload auto-open
test_status_and_unload() {
	local before
	build_bridge
	before=$(router_state)
	load
	expect_ports lan0=native lan1=native
	expect "br0's carrier" "$(interface br0 carrier)" = xdp
	expect "XDP on br0 itself" "$(xdp_mode br0)" = tc
	expect_match "status" "$(xnat status)" 'port lan1: native XDP'
	refused 1 "port of br0" xnat load lan0 wan0
	stream udp C1 udp "$S1"
	flowing_at_best udp
	stop udp
	expect_unload_restores "$before"
}

variants host_moves native-ctflush generic-open
test_host_moves() {
	local switch began
	build_bridge
	add_second_switch
	load
	open_remapped_streams
	for switch in switch2 switch; do
		flowing_at_best udp tcp
		began=$(milliseconds)
		configure SW "link set c1 master $switch"
		moving 3 udp tcp
		expect "milliseconds to resume" "$(($(milliseconds) - began))" -le 2000
	done
	flowing_at_best udp tcp
	expect "the UDP flow" "$(seen_as udp)" = "$SEEN"
}

# C1 sends nothing, so only the bridge's flooding can find it.
variants silent_host_moves_as_its_port_goes_down native-ctflush
test_silent_host_moves_as_its_port_goes_down() {
	local began before
	build_bridge
	add_second_switch
	load
	stream udp C1 udp "$S1" sport=4000
	flowing_at_best udp
	signal udp STOP
	count download C1 "udp dport 4000"
	spawn_frames download G rounds=1500 gap=20000
	wait_for "the download" yields -ge 3 counted download
	began=$(milliseconds)
	# The second switch has learnt from broadcasts that C1 is behind R.
	configure SW "link set c1 master switch2" "link set uplink down" \
		"link set switch2 type bridge fdb_flush"
	before=$(counted download)
	wait_for "the download" yields -gt "$before" counted download
	expect "milliseconds to resume" "$(($(milliseconds) - began))" -le 2000
	stop download
	signal udp CONT
	flowing_at_best udp
	expect "the flow" "$(seen_as udp)" = "S1 $W:4000"
}

variants ports_come_and_go auto-stateful
test_ports_come_and_go() {
	build_bridge
	load
	stream steady C3 tcp "$S1"
	add_second_switch
	configure SW "link set c1 master switch2"
	retry expect_ports lan0=native lan1=native lan2=native
	stream udp C1 udp "$S1"
	flowing_at_best udp steady

	configure R "link set lan2 nomaster"
	wait_for "XDP to leave lan2" yields = tc xdp_mode lan2
	stalled udp
	configure R "link set lan2 master br0"
	flowing_at_best udp steady
	stop udp
	configure R "link delete lan2"
	expect_ports lan0=native lan1=native
	flowing_at_best steady

	configure R "link delete br0"
	wait_for "XDP to leave lan1" yields = tc xdp_mode lan1
	build_bridge
	flowing_at_best steady
}

test_port_state_and_isolation() {
	local state
	build_bridge
	serve C3
	load
	stream udp C1 udp "$S1" sport=4000
	stream across C1 udp "$C3_BRIDGED"
	set_port lan0 isolated on
	set_port lan1 isolated on
	stalled across
	stop across
	flowing_at_best udp

	# Or frames could wait for ARP, and arrive once the port forwards again.
	configure R "neighbour replace $C1 dev br0 lladdr ${MAC[C1]}"
	count out G "udp dport 9"
	count in C1 "udp dport 4000 ip length 128"
	frame C1 dport=9
	frame G sport=9 size=100
	# Without STP the kernel unblocks a port at once, so these states, set by
	# hand, stand in for blocking.
	for state in listening learning; do
		set_port lan0 state "$state"
		# A busy flow keeps using the port until its cached next hop
		# expires.
		elapse 0.6
		stalled udp
		expect_match "status" "$(interface br0 notes)" 'lan0 is down or blocked'
		frame C1 dport=9 rounds=5
		frame G sport=9 size=100 rounds=5
	done
	set_port lan0 state forwarding
	flowing_at_best udp
	expect_count out 1
	expect_count in 1
}

# One port has a foreign program, and one, a VXLAN, has no native XDP.
variants ports_differ native-stateful auto-open
test_ports_differ() {
	local before vxlan="link add overlay up type vxlan id 1 dstport 4789 remote"
	build_bridge
	attach_foreign_xdp lan1
	cable R under SW under
	address R under 10.0.0.1
	address SW under 10.0.0.2
	configure R "link set under mtu 1600" "$vxlan 10.0.0.2" \
		"link set overlay mtu 1500 master br0"
	configure SW "link set under mtu 1600" "$vxlan 10.0.0.1" \
		"link add switch2 up type bridge mcast_snooping 0" \
		"link set "{overlay,c2}" master switch2"
	set_features R overlay tx off
	permit input "iifname under"
	wait_for "the links" links_are_up R SW
	before=$(router_state)
	load
	expect_ports "lan0=${MODE/auto/generic}" lan1=tc overlay=generic
	expect_match "lan1" "$(interface br0 'ports[1].reason')" 'another XDP program'

	stream plain C1 tcp "$S1"
	flowing_at_best plain
	stop plain
	stream foreign C3 tcp "$S1"
	retry flowing_by both foreign
	stop foreign
	stream tunnelled C2 tcp "$S1"
	retry flowing tunnelled
	stop tunnelled
	expect_unload_restores "$before"
}

variants forward_and_hairpin native-ctflush
test_forward_and_hairpin() {
	local host
	local -A seen_as_address=([S1]=$S1 [C2]=$W [C3]=$W)
	build_bridge
	serve C1
	permit_marked
	load --forward "tcp:8080=$C1:7"
	count redirects C2 "icmp type redirect"
	# From outside, from C1's own port of the bridge, and from another.
	for host in S1 C2 C3; do
		stream forwarded "$host" tcp "$W" dport=8080
		flowing_at_best forwarded
		stop forwarded
		expect_match "$host's connection" "$(seen_as forwarded)" "^C1 ${seen_as_address[$host]}:"
	done
	expect_count redirects 0
}

variants monitor_is_killed native-ctflush
test_monitor_is_killed() {
	build_bridge
	add_second_switch
	load
	open_streams
	flowing_at_best udp tcp
	kill_monitor
	flowing udp tcp
	retry flowing_by tc udp tcp
	configure SW "link set c1 master switch2"
	moving 3 udp tcp
	load
	flowing_at_best udp tcp
}

test_same_bytes() {
	build_bridge
	expect_same_bytes
}

variants stateless native-stateful
test_stateless() {
	build_bridge
	allow_leaks
	route_lans_from_wan
	serve C3
	load --no-nat --stateless
	stream out C1 tcp "$S1"
	stream in S2 udp "$C3_BRIDGED"
	flowing_at_best out in
	expect "flows" "$(query flows length)" -eq 0
}

test_port_in_another_namespace_does_not_expose_the_instance() {
	build_bridge
	add_second_switch
	load
	add_host X
	configure R "link set lan2 netns X"
	exits 1 ip netns exec X "$XNAT" status
	succeeds ip netns exec X "$XNAT" unload
	retry talk_all C1 "$S1" "$W"
}
