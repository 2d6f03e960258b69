# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The WAN's address and link come and go, and the monitor follows.

readonly W2=203.0.113.77

# await_address ADDRESS|null
await_address() {
	wait_for "xnat to see $1" yields = "$1" interface wan0 address
}

variants address_is_replaced "$EVERYWHERE"
test_address_is_replaced() {
	load
	stream udp C1 udp "$S1" sport=4000
	flowing udp
	configure R "address flush dev wan0"
	address_wan "$W2"
	elapse 2
	count stale G "ip saddr $W"
	moving 3 udp
	expect "the flow" "$(last_answer udp)" = "S1 $W2:4000"
	flowing udp
	expect_count stale 0
	stop udp
	talk_all C2 "$S1" "$W2"
}

# C1 gets random outside ports, so reopened flows would show as changed ports.
variants address_is_renewed native-ctflush tc-open
test_address_is_renewed() {
	local before
	load
	ask C2 udp "$S1" sport=4000
	ask C2 tcp "$S1" sport=4001
	open_streams
	before=$(seen_as udp)
	configure R "address replace $W/24 dev wan0 valid_lft 600 preferred_lft 600"
	elapse 1
	flowing udp tcp
	# Some DHCP clients renew like this.
	configure R "address flush dev wan0" "address add $W/24 dev wan0" \
		"route add default via $G"
	elapse 1
	flowing udp tcp
	expect "the flow" "$(seen_as udp)" = "$before"
}

variants no_address_at_load "$EACH_FIREWALL" tc-open
test_no_address_at_load() {
	configure R "address flush dev wan0" "route add default via $G dev wan0 onlink"
	configure R "neighbour add $G dev wan0 lladdr ${MAC[G]}"
	load
	expect "the address" "$(interface wan0 address)" = null
	start_measuring
	frame C1 rounds=3
	expect_dropped 3
	configure R "address add $W/24 dev wan0"
	await_address "$W"
	talk_all C1 "$S1" "$W"
}

variants link_flaps "$EVERYWHERE"
test_link_flaps() {
	load
	open_streams
	configure R "link set wan0 down"
	stalled udp tcp
	configure R "link set wan0 up" "route add default via $G"
	flowing udp tcp
	configure G "link set isp down"
	stalled udp tcp
	configure G "link set isp up"
	flowing udp tcp
}

quick link_is_recreated
variants link_is_recreated "$EVERYWHERE"
test_link_is_recreated() {
	load
	stream udp C1 udp "$S1" sport=4000
	configure R "link delete wan0"
	wait_for "xnat to miss wan0" yields = false interface wan0 present
	plug_wan
	address_wan "$W2"
	await_address "$W2"
	wait_for "$MODE on wan0" yields = "$MODE" xdp_mode wan0
	wait_for "the new address" yields = "S1 $W2:4000" last_answer udp
	stop udp
	talk_all C1 "$S1" "$W2"
}

# C1 gets random outside ports. The servers keep silent, as R would reset them.
variants links_are_recreated_before_the_monitor_knows native-ctflush tc-open
test_links_are_recreated_before_the_monitor_knows() {
	local monitor
	load
	open_remapped_streams
	stream lan C3 udp "$S1" sport=4000
	monitor=$(monitor_pid)
	kill -STOP "$monitor"
	forbid G forward "ip saddr $S1"
	configure R "link delete wan0"
	plug_wan
	address_wan "$W"
	wait_for "packets in the gap" yields -ge 3 outcome wan_missing
	kill -CONT "$monitor"
	wait_for "$MODE on wan0" yields = "$MODE" xdp_mode wan0
	await_address "$W"
	rules G <<<"delete table inet forbidden"
	moving 3 udp tcp lan

	kill -STOP "$monitor"
	configure R "link delete lan1"
	cable R lan1 C3 eth0
	address R lan1 "$R_LAN1"
	address C3 eth0 "$C3" "$R_LAN1"
	elapse 4.5
	frame G "dport=$(outside_port udp C3 4000)"
	drain
	kill -CONT "$monitor"
	moving 3 lan
	expect "ways that C3 was seen" "$(seen_as lan | wc -l)" -eq 1
	stop lan
	expect_traffic_survived
}

variants monitor_is_killed "$EACH_FIREWALL" tc-open
test_monitor_is_killed() {
	load --udp-timeout 3
	open_streams
	kill_monitor
	expect "the monitor in status" "$(query status .monitor.running)" = false
	flowing udp tcp
	stop udp tcp
	talk_all C2 "$S2" "$W"

	elapse 4
	count late C1 "udp dport 4000"
	frame G
	drain
	expect_count late 0
	talk C1 udp "$S1" sport=4000
}

test_load_revives_the_monitor() {
	load
	kill_monitor
	load
	expect "monitors" "$(monitors)" = "$(monitor_pid)"
	configure R "address flush dev wan0"
	address_wan "$W2"
	await_address "$W2"
	talk_all C1 "$S1" "$W2"
}

# The first address is only for reaching the modem. Masquerade skips it too.
test_address_is_in_the_gateways_subnet() {
	local modem=10.9.9.2
	configure R "address flush dev wan0" "address add $modem/24 dev wan0"
	address_wan "$W"
	load
	talk_all C1 "$S1" "$W"

	configure R "address delete $W/24 dev wan0" "route flush exact 0/0"
	await_address "$modem"
	configure R "address add $W2/24 dev wan0"
	elapse 0.3
	expect "the address with no gateway" "$(interface wan0 address)" = "$modem"
	configure R "route add default via $G"
	await_address "$W2"
	talk_all C1 "$S1" "$W2"
}

# G has no route to W on that subnet, as a modem would not. S2 is behind the modem.
variants source_is_in_the_next_hops_subnet native-ctflush tc-open
test_source_is_in_the_next_hops_subnet() {
	local modem=10.9.9.1 own=10.9.9.2
	configure G "address add $modem/24 dev isp"
	serve G
	load --trust "$C2"
	configure R "address add $own/24 dev wan0" "route add $S2 via $modem"
	retry talk_all C1 "$modem" "$own"
	talk_all C1 "$S2" "$own"
	talk_all C2 "$S2" "$own"
	talk_all C1 "$S1" "$W"

	stream page C1 tcp "$modem" sport=4001
	signal page STOP
	# R would reset an ACK that came while xnat is away.
	elapse 0.5
	succeeds xnat save "$WORK/flows"
	succeeds xnat unload
	load
	succeeds xnat restore "$WORK/flows"
	signal page CONT
	flowing page
	configure R "address delete $own/24 dev wan0"
	wait_for "the flow to end" yields = "" flow tcp 4001 .state
}
