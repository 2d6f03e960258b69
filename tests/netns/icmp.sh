# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# TTL, MTU, and ICMP errors about translated flows.

variants ttl_drops_by_one "$EVERYWHERE"
test_ttl_drops_by_one() {
	load
	count right G "ip daddr $S1 ip ttl 63"
	count wrong G "ip daddr $S1 ip ttl != 63"
	count right_in C1 "ip saddr $S1 ip ttl 62"
	count wrong_in C1 "ip saddr $S1 ip ttl != 62"
	talk_all C1 "$S1" "$W"
	expect "packets out" "$(counted right)" -ge "$((3 * ROUNDS))"
	expect "packets in" "$(counted right_in)" -ge "$((3 * ROUNDS))"
	expect_count wrong 0
	expect_count wrong_in 0
}

# expect_icmp_error REGEX ARGUMENT...: C1 sends a packet on a new flow and on an
# offloaded one. R must answer each with an error that quotes the packet as C1 sent
# it.
expect_icmp_error() {
	local port
	stream udp C1 udp "$S1" sport=4000
	for port in 5000 4000; do
		capture error C1 1 "icmp and src $R_LAN0"
		frame C1 "sport=$port" "${@:2}"
		captured error -vv
		expect_match "the error" "$OUT" "$R_LAN0 > $C1: ICMP .*$1"
		expect_match "its quote" "$OUT" "^\s+$C1\.$port > $S1\.7:"
	done
	flowing udp
}

quick ttl_runs_out
variants ttl_runs_out "$EVERYWHERE"
test_ttl_runs_out() {
	load
	expect_icmp_error 'time exceeded' ttl=1
}

variants too_big "$EVERYWHERE"
test_too_big() {
	configure R "link set wan0 mtu 1400"
	load
	expect_icmp_error 'need to frag \(mtu 1400\)' size=1472 frag=0x4000
}

variants path_mtu_discovery "$EACH_FIREWALL" tc-stateful
test_path_mtu_discovery() {
	configure G "route replace ${S1%.*}.0/24 dev s1 mtu lock 1300"
	load
	start_measuring
	copy_file C1 S1
	expect_offloaded 1000 "$OPENING"
	expect_match "C1's route" "$(on C1 ip route get "$S1")" 'mtu 1300'
}

variants traceroute "$EACH_FIREWALL" generic-open tc-stateful
test_traceroute() {
	local method hops
	need traceroute
	load
	for method in --udp --icmp --tcp --module=default; do
		succeeds on C1 traceroute -n -q 1 -N 1 -m 4 "$method" "$S1"
		hops=$(awk 'NR > 1 { print $2 }' <<<"$OUT" | xargs)
		expect "hops by $method" "$hops" = "$R_LAN0 $G $S1"
	done
	talk C1 udp "$S1"
}

# C2 takes the ports first, so that C1's have to be restored too.
open_moved_flows() {
	ask C2 udp "$S1" sport=4000
	ask C2 tcp "$S1" sport=4001
	pings C2 "$S1" -e 4002
	pings C1 "$S1" -e 4002
	open_streams
}

variants errors_come_in "$EVERYWHERE"
test_errors_come_in() {
	local row protocol port quote
	load
	open_moved_flows
	for row in "udp 4000 $C1.4000 > $S1.7: .udp sum ok" \
		"tcp 4001 $C1.4001 > $S1.7: Flags .*\(correct\)" \
		"icmp 4002 $C1 > $S1: ICMP echo request, id 4002,"; do
		read -r protocol port quote <<<"$row"
		capture error C1 1 "icmp and src $G"
		frame G "proto=$protocol" "src=$W" "dst=$S1" dport=7 \
			"sport=$(outside_port "$protocol" C1 "$port")" \
			error=3 code=1 "from=$G"
		captured error -vv
		expect_match "the error" "$OUT" "$G > $C1: ICMP host $S1 unreachable"
		expect_match "its quote" "$OUT" "$quote"
	done
	flowing udp tcp
}

variants errors_go_out "$EVERYWHERE"
test_errors_go_out() {
	local row protocol port
	load
	open_moved_flows
	for row in udp:4000 tcp:4001; do
		protocol=${row%:*} port=${row#*:}
		capture error S1 1 icmp
		frame C1 "proto=$protocol" "src=$S1" "dst=$C1" sport=7 "dport=$port" \
			error=3 code=1 "from=$C1"
		captured error -vv
		expect_match "the error" "$OUT" "$W > $S1: ICMP host $W unreachable"
		expect_match "its quote" "$OUT" \
			"$S1.7 > $W.$(outside_port "$protocol" C1 "$port"): .*(sum ok|\(correct)"
	done
	flowing udp tcp
}

variants errors_about_no_flow_go_nowhere "$EACH_MODE"
test_errors_about_no_flow_go_nowhere() {
	load
	stream udp C1 udp "$S1" sport=4000
	count in C1 "ip protocol icmp"
	count out G "ip protocol icmp"
	frame G "src=$W" "dst=$S2" sport=4000 dport=7 error=3 "from=$G"
	frame C1 "src=$S2" "dst=$C1" sport=7 dport=4000 error=3 "from=$C1"
	flowing udp
	expect_count in 0
	expect_count out 0
}
