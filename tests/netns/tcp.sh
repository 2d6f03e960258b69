# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What RFC 5382 asks of TCP, and MSS clamping.

# Both ends call connect(). S1's first SYN comes before C1 has sent any, and an
# answer from R would make S1 give up.
simultaneous_open() {
	load
	spawn dial S1 "$TOOLS/probe" dial name=S1 port=6000 "dst=$W" dport=5000
	wait_for "S1's SYN" yields != "" on S1 ss -Htn state syn-sent
	drain
	talk_with_ctflush C1 tcp "$S1" sport=5000 dport=6000
	expect "the connection" "$ANSWER" = "S1 $W:5000"
}

variants simultaneous_open_by_the_inside_syn "$EACH_FIREWALL"
test_simultaneous_open_by_the_inside_syn() {
	simultaneous_open
}

# As when the peer's own NAT drops C1's SYN.
variants simultaneous_open_by_the_outside_syn "$EACH_RULESET"
test_simultaneous_open_by_the_outside_syn() {
	forbid G forward "ip saddr $W tcp flags == syn"
	simultaneous_open
}

quick simultaneous_open_with_crossing_syns
variants simultaneous_open_with_crossing_syns "$EACH_RULESET"
test_simultaneous_open_with_crossing_syns() {
	local flags out=(C1 proto=tcp "dst=$VOID" size=0) in=(G proto=tcp "src=$VOID" size=0)
	forbid C1 input "ip saddr $VOID"
	load
	count out G "ip saddr $W tcp sport 4000"
	count in C1 "ip saddr $VOID tcp dport 4000"
	for flags in S SA; do
		frame "${out[@]}" "flags=$flags" seq=0
		frame "${in[@]}" "flags=$flags" seq=0
	done
	drain
	flush_conntrack
	start_measuring
	frame "${out[@]}" "rounds=$ROUNDS"
	frame "${in[@]}" "rounds=$ROUNDS"
	expect_count out "$((ROUNDS + 2))"
	expect_count in "$((ROUNDS + 2))"
	expect_offloaded "$((2 * ROUNDS))"
	expect "the state" "$(flow tcp 4000 .state)" = established
}

# The resets are delivered, and the hosts ignore them for their sequence number.
variants stray_reset "$EACH_RULESET"
test_stray_reset() {
	load --tcp-transitory-timeout 2
	stream tcp C1 tcp "$S1" sport=4000
	count resets_in C1 "tcp flags & rst != 0"
	count resets_out S1 "ip saddr $W tcp flags & rst != 0"
	frame G proto=tcp flags=R size=0
	frame C1 proto=tcp flags=R size=0
	expect_count resets_in 1
	expect_count resets_out 1
	flowing tcp
	# Idle for longer than a connection that was truly reset is kept.
	signal tcp STOP
	elapse 3
	expect "the state" "$(flow tcp 4000 .state)" = established
	signal tcp CONT
	flowing tcp
}

variants stray_syn native-stateful tc-stateful native-ctflush
test_stray_syn() {
	load
	stream tcp C1 tcp "$S1" sport=4000
	moving 50 tcp
	count syns S1 "ip saddr $W tcp flags == syn"
	frame C1 proto=tcp flags=S size=0
	expect_count syns 1
	flowing tcp
}

variants unsolicited_syn native-open tc-open
test_unsolicited_syn() {
	local syn=(G proto=tcp flags=S size=0 "src=$VOID")
	count answers G "ip daddr $VOID"
	frame "${syn[@]}"
	expect_count answers 1

	load
	talk C1 tcp "$S1" sport=4001
	frame "${syn[@]}"
	frame "${syn[@]}" dport=4001
	elapse 6
	expect_count answers 1
	expect "silenced answers" "$(outcome unsolicited_syn)" -eq 2

	# The LAN is still told at once that R has no such service.
	exits 1 on C1 "$TOOLS/probe" talk proto=tcp "dst=$R_LAN0" dport=9
	expect_match "C1's connection" "$ERR" refused
}

# expect_mss AT-S1 AT-C1 COMMAND...: the SYNs that the command causes arrive at S1
# and at C1 with those MSS values.
expect_mss() {
	local host
	local -A wanted=([S1]=$1 [C1]=$2)
	for host in S1 C1; do
		capture "syn$host" "$host" 1 "tcp[tcpflags] & tcp-syn != 0"
	done
	"${@:3}"
	for host in S1 C1; do
		captured "syn$host" -vv
		expect_match "the SYN at $host" "$OUT" "mss ${wanted[$host]}[],]"
	done
}

variants mss_fits_the_link "$EACH_RULESET"
test_mss_fits_the_link() {
	local nops
	configure R "link set wan0 mtu 1492"
	permit_marked
	serve C1 80
	load --forward "tcp:8080=$C1:80"
	expect_mss 1452 1452 talk_with_ctflush C1 tcp "$S1"
	expect_mss 1452 1452 talk S1 tcp "$W" dport=8080
	# At an odd offset the value straddles two words of the checksum.
	for nops in 1 2; do
		expect_mss 1452 1452 frame C1 proto=tcp flags=S size=0 \
			"sport=500$nops" mss=1460 "nops=$nops"
	done

	# With path MTU discovery broken, only the clamp lets full segments pass.
	forbid R output "ip protocol icmp"
	start_measuring
	copy_file C1 S1
	expect_offloaded 1000 "$OPENING"
}

test_mss_is_otherwise_left_alone() {
	configure R "link set wan0 mtu 1492"
	serve C3
	load --no-mss-clamp
	expect_mss 1460 1460 talk C1 tcp "$S1"
	load
	count across C3 "tcp flags syn tcp option maxseg size 1460"
	talk C1 tcp "$C3"
	expect "whole MSS between LANs" "$(counted across)" -ge 1
	configure C1 "route replace default via $R_LAN0 advmss 1200"
	expect_mss 1200 1452 talk C1 tcp "$S1"
	configure S1 "route replace default via ${S1%.*}.1 advmss 1200"
	expect_mss 1200 1200 talk C1 tcp "$S1"
}

variants mss_fits_the_route "$EACH_FIREWALL"
test_mss_fits_the_route() {
	local row mss route
	configure R "route add $S1 via $G mtu 1420"
	load
	expect_mss 1380 1380 talk C1 tcp "$S1"
	for row in "1360 $S1 via $G mtu lock 1400" "1340 $S1 via $G mtu 1380" \
		"1260 $C1 dev lan0 mtu 1300" "1240 $C1 dev lan0 mtu lock 1280"; do
		read -r mss route <<<"$row"
		configure R "route replace $route"
		# A change of route is followed within a second.
		elapse 1
		expect_mss "$mss" "$mss" talk C1 tcp "$S1"
	done
}
