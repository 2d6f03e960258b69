# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Interfaces that appear after load: the setting `wait`, and name patterns.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

# add_late_wan DEVICE N: makes the WAN while the monitor is stopped. Nothing may be
# forwarded to it until the monitor has seen it.
add_late_wan() {
	local monitor
	monitor=$(monitor_pid)
	kill -STOP "$monitor"
	plug_uplink "$1" "$2"
	configure R "route replace default via 100.64.$2.1"
	count early "G:isp$2" "ip daddr $S1"
	unanswered C1 udp "$S1"
	unanswered C1 tcp "$S1"
	expect_count early 0
	kill -CONT "$monitor"
	wait_for "$1's address" yields = "100.64.$2.2" interface "$1" address
	wait_for "XDP on $1" yields = "$MODE" xdp_mode "$1"
	retry talk_all C1 "$S1" "100.64.$2.2"
}

quick wait_for_a_wan
variants wait_for_a_wan native-stateful
test_wait_for_a_wan() {
	refused 1 'wan1.*--wait' xnat load lan0 wan1
	refused 1 'none of the interfaces' xnat load --wait lan9 wan1
	use_interfaces lan0 wan1
	configure R "route delete default"
	load --wait
	expect "wan1 in status" "$(interface wan1 present)" = false
	add_late_wan wan1 1
}

test_forwards_change_while_a_lan_is_missing() {
	serve C1
	use_interfaces lan0 lan1 lan9 wan0
	load --wait
	configure R "link delete lan1"
	succeeds xnat forward add "tcp:8080=$C1:7"
	talk S1 tcp "$W" dport=8080
	succeeds xnat forward del tcp:8080
	unanswered S1 tcp "$W" dport=8080
}

variants wan_pattern native-stateful native-stateful-clsact
test_wan_pattern() {
	local before
	tune R ipv4.ip_forward=1 ipv4.conf.default.forwarding=0
	before=$(router_state)
	use_interfaces lan0 'wan*'
	load
	remove_tc_programs wan0 egress
	wait_for "the program" yields != "" tc_programs wan0 egress
	talk_all C1 "$S1" "$W"
	add_late_wan wan1 1
	configure R "link delete wan1" "route add default via $G"
	wait_for "wan1 to go" yields = "" interface wan1 name
	talk_all C2 "$S1" "$W"
	expect_unload_restores "$before"
}

# expect_lans N
expect_lans() {
	expect "LANs" "$(query status '.interfaces | map(select(.role == "lan")) | length')" -eq "$1"
}

# More interfaces appear than the maps have room for, so the monitor must load
# larger maps.
variants many_matches generic-ctflush
test_many_matches() {
	local i links=()
	use_interfaces 'lan*' wan0
	load
	open_remapped_streams
	for i in {100..169}; do
		links+=("link add lan$i group 7 up type veth peer name far$i")
	done
	configure R "${links[@]}"
	retry expect_lans 72
	expect "lines of status" "$(xnat status | wc -l)" -le 20
	retry expect_traffic_survived
	stop udp tcp

	# The last of them takes over from lan1.
	configure R "link delete lan1" "link set far169 netns C3"
	set_features R lan169 tx off
	set_features C3 far169 tx off
	address R lan169 "$R_LAN1"
	address C3 far169 "$C3" "$R_LAN1"
	permit forward "iifname lan169"
	retry talk_all C3 "$S1" "$W"

	configure R "link set lan100 down" "link set lan100 name spare"
	retry expect_lans 70
	expect_no_match "a former match" \
		"$(on R ip link show spare; on R tc qdisc show dev spare)" 'xdp|clsact'
	succeeds xnat unload
	expect_no_match "R after unload" "$(on R ip link; on R tc qdisc)" 'xdp|clsact'
}

test_forwarding_is_restored_when_all_interfaces_go() {
	load
	expect "forwarding" "$(on R sysctl -n net.ipv4.ip_forward)" -eq 1
	configure R "link delete "{lan0,lan1,wan0}
	wait_for "the monitor to end" no_monitor
	expect "forwarding" "$(on R sysctl -n net.ipv4.ip_forward)" -eq 0
}

test_renamed_wan_does_not_become_a_lan() {
	use_interfaces 'lan*' wan0
	load
	configure R "link set wan0 down" "link set wan0 name lan7 up" \
		"route replace default via $G"
	wait_for "the links" links_are_up R G
	retry talk_all C1 "$S1" "$W"
	expect "WANs" "$(query status '[.interfaces[].role] | sort')" = '["lan","lan","wan"]'
}

test_reload_by_the_monitor_leaves_forwarding_off() {
	load
	tune R ipv4.ip_forward=0 ipv6.conf.all.forwarding=1
	wait_for "IPv6" yields = true query status .ipv6
	succeeds xnat forward add "tcp:8080=$C1:7"
	expect "forwarding" "$(on R sysctl -n net.ipv4.ip_forward)" -eq 0
}
