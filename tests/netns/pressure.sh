# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Under pressure: limits, refusals and floods.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly PROHIBITED="ip saddr $R_LAN0 icmp type destination-unreachable icmp code 13"

# flood HOST udp|syn|ack SOURCE PORTS DESTINATION PORTS
flood() {
	succeeds on "$1" "$TOOLS/flood" "${@:2}"
}

# flows_of HOST
flows_of() {
	xnat flows --host "${!1}" | tail -n +2 | wc -l
}

# Unanswered flows stay listed after the monitor has stopped counting them.
active_flows() {
	query status .flows.active
}

quick default_host_limit
variants default_host_limit native-stateful tc-open
test_default_host_limit() {
	load --max-flows 256
	stream old C2 tcp "$S1"
	count admitted G "ip daddr $VOID"
	frame C2 "dst=$VOID" sport=10000 flows=300 gap=100
	expect_count admitted 191
	wait_for "the refusals" yields -eq 109 outcome host_limit
	flowing old
	stop old
	talk_all C1 "$S1" "$W"
}

test_host_gets_its_room_back() {
	load --max-flows-per-host 10 --udp-timeout 2
	count admitted G "ip daddr $VOID"
	frame C2 "dst=$VOID" sport=10000 flows=15 gap=100
	expect_count admitted 10
	elapse 4
	frame C2 "dst=$VOID" sport=11000 flows=15 gap=100
	expect_count admitted 20
	succeeds xnat flush --host "$C2"
	wait_for "the room" yields -eq 0 query status .flows.used
	frame C2 "dst=$VOID" sport=12000 flows=15 gap=100
	expect_count admitted 30
}

test_closed_connections_do_not_lock_a_host_out() {
	load --max-flows-per-host 100
	ask C2 tcp "$S1" sport=10000 flows=400
}

test_flows_from_the_wan_are_not_the_hosts() {
	serve C1
	load --max-flows-per-host 3 --forward "udp:7=$C1"
	ask S1 udp "$W" sport=10000 flows=20
	expect "C1's flows" "$(flows_of C1)" -eq 20
	talk_all C1 "$S1" "$W"
}

# expect_prohibited OUTCOME OPTION...: the options leave C2 room for one flow.
# Further flows are counted as OUTCOME, and get rate-limited ICMP errors.
expect_prohibited() {
	local began
	load "${@:2}"
	talk C2 udp "$S1" sport=4000
	count told C2 "$PROHIBITED @th,224,16 10000"
	frame C2 sport=10000
	expect_count told 1

	count told_again C2 "$PROHIBITED"
	began=$SECONDS
	frame C2 sport=11000 flows=1000 gap=1000
	wait_for "the refusals" yields -eq 1001 outcome "$1"
	drain
	expect "errors" "$(counted told_again)" -ge 1
	expect "errors" "$(counted told_again)" -le "$((10 * (SECONDS - began + 2)))"
}

variants error_at_the_host_limit native-stateful tc-open
test_error_at_the_host_limit() {
	expect_prohibited host_limit --max-flows-per-host 1
	elapse 1
	exits 1 on C2 "$TOOLS/probe" talk proto=tcp "dst=$S1"
	expect_match "a refused connection" "$ERR" 'no route to host'
}

test_error_with_no_port() {
	expect_prohibited no_port --outside-ports 4000
}

test_error_with_a_full_table() {
	load --max-flows 2 --max-flows-per-host 2
	talk C1 udp "$S1"
	expect_prohibited table_full --max-flows 2 --max-flows-per-host 2
}

# C2 takes the low 95% of the high ports, and C1 asks for some of the same.
test_few_ports_are_left() {
	local taken=$((64512 * 95 / 100))
	load --max-flows 131072 --max-flows-per-host 131072
	flood C2 udp "$C2" "1024-$((1023 + taken))" "$VOID" 7
	wait_for "C2's flows" yields -eq "$taken" flows_of C2
	elapse 3
	ask C1 udp "$S1" sport=10000 flows=500
	expect "ports that C1 got" "$(wc -l <<<"$ANSWER")" -eq 500
	expect "refusals" "$(query stats .dropped.packets)" -eq 0
	talk C1 udp "$S1" sport=20000
}

test_one_host_cannot_take_every_port() {
	load --max-flows 131072
	flood C2 udp "$C2" 1-65535 "$VOID" 7
	expect "C2's flows" "$(flows_of C2)" -le "$((65535 - 64512 / 16))"
	ask C1 udp "$S1" sport=10000 flows=100
	talk C1 udp "$S1" sport=20000
}

# survives COMMAND...: C1's flows outlast the command, and C3 can then connect. A
# reopened flow would show, because it would pass through the kernel and C1's random
# UDP port would change.
survives() {
	local seen
	ask C3 udp "$S1" sport=4000
	open_streams
	seen=$(seen_as udp)
	"$@"
	flowing udp tcp
	expect "the UDP flow" "$(seen_as udp)" = "$seen"
	stop udp tcp
	talk_all C3 "$S2" "$W"
}

# flood_lan udp|syn REMOTE-PORTS: C2 opens 62,500 flows to each remote port, and C3
# connects meanwhile. Unanswered flows give way after 3 s, so C2 gets its share that often.
flood_lan() {
	local start=$SECONDS share=$((16384 * 3 / 4)) others=50
	spawn flood C2 "$TOOLS/flood" "$1" "$C2" 1024-63523 "$VOID" "1-$2"
	wait_for "C2's limit" yields -gt 0 outcome host_limit
	ask C3 tcp "$S1" flows=20
	ask C3 udp "$S1" flows=20
	finish flood
	expect "flows refused" "$(outcome host_limit)" -ge \
		"$((62500 * $2 - share * ((SECONDS - start) / 3 + 2)))"
	expect "active flows" "$(active_flows)" -le "$((share + others))"
}

test_million_flows_from_one_host() {
	load --max-flows 16384
	survives flood_lan udp 16
}

# Conntrack's table is the machine's, so this flood is one that it can hold.
variants syn_flood_from_one_host tc-ctflush
test_syn_flood_from_one_host() {
	load --max-flows 16384
	survives flood_lan syn 2
}

flood_wan() {
	local kind before
	before=$(query status .flows.used)
	for kind in udp syn ack; do
		flood G "$kind" "$VOID" 1-6 "$W" 1-65535
	done
	expect "flows" "$(query status .flows.used)" -eq "$before"
}

test_million_junk_packets_from_the_wan() {
	load --max-flows 16384
	count junk C1 "ip saddr $VOID"
	survives flood_wan
	expect_count junk 0
}

# C2 answers none of the flood. Once those flows are stale, a new one from S1 can
# take their room.
flood_forward() {
	forbid C2 input "ip saddr $VOID"
	count admitted C2 "ip saddr $VOID"
	flood G udp "$VOID" 1-50000 "$W" 7
	flood G syn "$VOID" 1-50000 "$W" 7
	expect "flows that came in" "$(counted admitted)" -ge "$((4096 * 5 / 8))"
	expect "active flows" "$(active_flows)" -le "$((4096 * 7 / 8))"
	ask C2 tcp "$S1" flows=20
	elapse 4
	ask S1 tcp "$W"
}

variants flood_at_a_forward native-open tc-ctflush
test_flood_at_a_forward() {
	serve C2
	load_with_mark_rule --max-flows 4096 --forward "udp:7=$C2" --forward "tcp:7=$C2"
	survives flood_forward
}
