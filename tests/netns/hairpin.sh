# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# LAN hosts reach each other by the outside address: RFC 4787 6.

# load_for_hairpins [OPTION...]: nothing of a hairpin may show on the WAN, and
# no host may be told to go direct, which would undo the translation.
load_for_hairpins() {
	permit_marked
	load "$@"
	count strays G "ip daddr $W"
	count redirects C1 "icmp type redirect"
}

expect_no_wan_or_redirect() {
	expect_count strays 0
	expect_count redirects 0
}

# open_ports HOST: gives C1 a mapping for its port 5000, and HOST one for its port
# 4000. Both get an outside port of another number.
open_ports() {
	load_for_hairpins
	occupy C3 4000
	occupy C3 5000
	open_port C1 5000
	open_port "$1" 4000
}

# reaches_mapping HOST: C1 reaches the host's outside port, and the host sees C1's
# outside address and port, as S1 did.
reaches_mapping() {
	local protocol
	open_ports "$1"
	serve "$1" 4000
	for protocol in udp tcp; do
		talk_with_ctflush C1 "$protocol" "$W" sport=5000 "dport=${MAPPED[$protocol-4000]}"
		expect "by $protocol" "$ANSWER" = "$1 $W:${MAPPED[$protocol-5000]}"
		expect_match "C1's flows" "$(flow "$protocol" 5000 .kind)" '^hairpin$'
	done
	expect_no_wan_or_redirect
}

variants to_another_host "$EACH_RULESET" native-open
test_to_another_host() {
	reaches_mapping C2
}

variants to_its_own_mapping "$EACH_FIREWALL"
test_to_its_own_mapping() {
	local port
	reaches_mapping C1
	# Now a socket sends to itself, so both ends of the flow are the same.
	port=${MAPPED[udp-4000]}
	stop serve-C1-4000
	forbid C1 input "udp dport 4000"
	count itself C1 "ip saddr $W ip daddr $C1 udp sport $port udp dport 4000"
	frame C1 "dst=$W" sport=4000 "dport=$port" rounds=5 gap=10000
	expect_count itself 5
}

# As two peers do when a server has told each the other's outside port.
variants both_send_first native-ctflush generic-open
test_both_send_first() {
	local host
	open_ports C2
	for host in C1 C2; do
		forbid "$host" input "ip saddr $W"
	done
	count at_c1 C1 "ip saddr $W udp sport ${MAPPED[udp-4000]} udp dport 5000"
	count at_c2 C2 "ip saddr $W udp sport ${MAPPED[udp-5000]} udp dport 4000"
	send_both_ways 1
	flush_conntrack
	start_measuring
	send_both_ways "$ROUNDS"
	expect_count at_c1 "$((ROUNDS + 1))"
	expect_count at_c2 "$((ROUNDS + 1))"
	expect_offloaded "$((2 * ROUNDS))"
}

# send_both_ways ROUNDS
send_both_ways() {
	frame C1 "dst=$W" sport=5000 "dport=${MAPPED[udp-4000]}" "rounds=$1"
	frame C2 "dst=$W" sport=4000 "dport=${MAPPED[udp-5000]}" "rounds=$1"
	drain
}

quick to_a_forward
variants to_a_forward "$EACH_RULESET"
test_to_a_forward() {
	local host port=5000
	serve C2 80
	load_for_hairpins --forward "tcp:8080=$C2:80"
	for host in C1 C2 C3; do
		talk_with_ctflush "$host" tcp "$W" "sport=$((++port))" dport=8080
		expect "from $host" "$ANSWER" = "C2 $W:$port"
	done
	expect_no_wan_or_redirect
}

# RFC 5508 REQ-7: queries must hairpin where a host has an address of its own.
variants ping_to_a_mapped_address "$EACH_FIREWALL"
test_ping_to_a_mapped_address() {
	local own=203.0.113.5
	load_for_hairpins --map-address "$own=$C2"
	count requests C2 "ip saddr $W icmp type echo-request"
	start_measuring
	pings C1 "$own"
	expect_match "the replies" "$OUT" "bytes from $own:"
	expect "requests at C2" "$(counted requests)" -ge "$ROUNDS"
	expect_offloaded "$((2 * ROUNDS - 2 * OPENING))" "$((2 * OPENING))"
}

# expect_icmp_error HOST FROM-PORT TO-PORT REGEX [ARGUMENT...]: a datagram to the other's
# mapping brings back an error, which quotes it as the host sent it.
expect_icmp_error() {
	capture error "$1" 1 icmp
	frame "$1" "dst=$W" "sport=$2" "dport=${MAPPED[udp-$3]}" "${@:5}"
	captured error -vv
	expect_match "the error" "$OUT" "$4"
	expect_match "its quote" "$OUT" \
		"^\s+${!1}\.$2 > $W\.${MAPPED[udp-$3]}: .udp sum ok"
}

variants errors "$EACH_RULESET"
test_errors() {
	open_ports C2
	expect_icmp_error C1 5000 4000 "$W > $C1: ICMP $W udp port .* unreachable"

	serve C2 4000
	stream udp C1 udp "$W" sport=5000 "dport=${MAPPED[udp-4000]}"
	flowing udp
	stop udp serve-C2-4000
	drain
	start_measuring
	expect_icmp_error C1 5000 4000 "$W > $C1: ICMP $W udp port .* unreachable"
	expect_icmp_error C2 4000 5000 "$W > $C2: ICMP $W udp port .* unreachable"
	expect_by_tc 2
	expect_icmp_error C1 5000 4000 "> $C1: ICMP time exceeded" ttl=1

	serve C2 4000
	talk C1 udp "$W" sport=5000 "dport=${MAPPED[udp-4000]}"
	expect_no_wan_or_redirect
}

variants isolated_guests "$EACH_FIREWALL" tc-stateful
test_isolated_guests() {
	forbid R forward "iifname lan1 oifname lan0"
	serve C2 80
	load_for_hairpins --forward "tcp:8080=$C2:80" --filtering endpoint
	open_port C2 4000
	count guests C2 "ip saddr $W" "ip saddr $C3"
	frame C3 "dst=$W" dport=8080 proto=tcp flags=S rounds=3
	frame C3 "dst=$W" dport=8080 proto=tcp rounds=3
	frame C3 "dst=$W" sport=5000 "dport=${MAPPED[udp-4000]}" rounds=5
	unanswered C3 tcp "$W" dport=8080
	expect_count guests 0
	talk C3 tcp "$S1"
	talk C1 tcp "$W" dport=8080
	expect "packets from C1" "$(counted guests)" -ge "$ROUNDS"
}
