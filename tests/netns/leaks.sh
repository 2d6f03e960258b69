# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Nothing leaves the WAN untranslated, and no unsolicited packet comes in. Every
# case of every topic ends with a check for LAN addresses on the WAN; the cases here
# try hardest to trip it.

# Each is translated or dropped, and counted as one or the other.
variants odd_packets "$EVERYWHERE"
test_odd_packets() {
	local odd sent=0 port=5000
	load
	open_streams
	stop udp tcp
	count translated G "ip saddr $W ip daddr $VOID"
	drain
	start_measuring
	for odd in "proto=tcp flags="{FA,R,RA,A,SA,FSRPA,none} proto={47,50,132,253} \
		"options="{1,10} "options=1 proto=tcp flags=S" \
		frag={0x2000,0x2003,0x0003} "proto=icmp type="{0,13,3,5}; do
		# shellcheck disable=SC2086 # Several arguments.
		frame C1 "dst=$VOID" "sport=$((++port))" size=24 $odd
		sent=$((sent + 1))
	done
	drain
	measure
	expect "packets translated" "$(counted translated)" \
		-eq "$((BY_XDP + BY_TC + BY_KERNEL))"
	# The firewall, and reassembly for it, take some before xnat can.
	[[ $FIREWALL != open ]] || expect "packets accounted for" \
		"$((BY_XDP + BY_TC + BY_KERNEL + DROPPED))" -eq "$sent"
	talk C1 udp "$S1"
}

variants options_on_an_offloaded_flow "$EVERYWHERE"
test_options_on_an_offloaded_flow() {
	load
	stream udp C1 udp "$S1" sport=4000
	count out S1 "ip saddr $W ip hdrlength 6 udp sport 4000"
	count in C1 "ip daddr $C1 ip hdrlength 6 udp dport 4000"
	frame C1 options=1
	frame G options=1
	expect_count out 1
	expect_count in 1
	flowing udp
}

variants fragments "$EACH_FIREWALL" tc-open
test_fragments() {
	load
	stream udp C1 udp "$S1" sport=4000
	on C1 ping -nq -c 2 -i 0.1 -W 0.3 -s 4000 "$S1" >/dev/null || true
	frame C1 frag=0x2000 size=24
	frame C1 frag=0x0004
	flowing udp
}

# R's own errors about inbound packets quote them, after translation.
variants errors_from_the_router "$EVERYWHERE"
test_errors_from_the_router() {
	load
	stream udp C1 udp "$S1" sport=4000
	count errors S1 "ip saddr $W icmp type { 3, 11 }"
	frame G ttl=1
	expect_count errors 1
	configure R "route add $C1 dev lan0 mtu lock 1000"
	elapse 1
	frame G size=1400 frag=0x4000
	expect_count errors 2
	flowing udp
}

# Nothing may leak even from an interface that xnat was not given.
variants lan_that_xnat_was_not_given native-open tc-open
test_lan_that_xnat_was_not_given() {
	succeeds xnat load --mode "$MODE" lan0 wan0
	frame C3 rounds=3
	frame C3 proto=tcp flags=S
	talk C1 udp "$S2"
}

variants router_sends_from_its_lan_address native-open
test_router_sends_from_its_lan_address() {
	load
	pings R "$S1" -I "$R_LAN0"
}

# The WAN is recreated, as by a PPP redial, while the monitor is stopped.
variants new_wan_fails_closed "$EVERYWHERE"
test_new_wan_fails_closed() {
	local monitor
	load
	open_streams
	monitor=$(monitor_pid)
	kill -STOP "$monitor"
	configure R "link delete wan0"
	plug_wan
	address_wan "$W"
	wait_for "the link" links_are_up R G
	drain
	frame C2 rounds=3
	frame C2 proto=tcp flags=S
	frame C3 proto=icmp
	frame C2 proto=47
	frame C2 frag=0x2000 size=24
	frame C2 options=1
	stalled udp tcp
	expect_count leaks 0
	kill -CONT "$monitor"
	moving 3 udp
	talk C2 tcp "$S1"
}

quick no_way_in
variants no_way_in "$EVERYWHERE"
test_no_way_in() {
	local packet packets=("proto=udp" "proto=udp dport=9" "proto=icmp"
		"proto=tcp flags=S" "proto=tcp dport=4001" "proto=47" "frag=0x2000"
		"options=1" "dst=$C3" "dst=$R_LAN0 proto=icmp")
	load
	open_streams
	count inbound C1 "ip ttl 41"
	count inbound3 C3 "ip ttl 41"
	start_measuring
	for packet in "${packets[@]}"; do
		# shellcheck disable=SC2086 # Several arguments.
		frame G "dst=$C1" ttl=42 $packet
	done
	# This one waits for a first fragment, which would be dropped.
	frame G "dst=$C1" ttl=42 frag=3 id=999
	expect_dropped "${#packets[@]}"
	flowing udp tcp
	expect_count inbound 0
	expect_count inbound3 0
}

variants only_the_peer_may_answer "$EACH_MODE"
test_only_the_peer_may_answer() {
	load
	stream udp C1 udp "$S1" sport=4000
	count unsolicited C1 "ip ttl 41"
	frame G ttl=42 "src=$S2"
	frame G ttl=42 sport=8
	frame G ttl=42 proto=tcp flags=S
	flowing udp
	expect_count unsolicited 0
	frame G ttl=42
	expect_count unsolicited 1
}

test_no_way_in_by_a_rule() {
	configure R "route delete ${C3%.*}.0/24" \
		"route add ${C3%.*}.0/24 dev lan1 table 100" "rule add fwmark 1 table 100"
	rules R <<<"table ip steering { chain prerouting {
		type filter hook prerouting priority mangle; meta mark set 1; }; }"
	load
	count inbound C3 "ip saddr $S1"
	start_measuring
	frame G "dst=$C3" rounds=3
	expect_dropped 3
	expect_count inbound 0
}
