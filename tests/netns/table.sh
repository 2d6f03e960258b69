# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The flow table: lifetimes, a full table, and flush.

readonly ROOM=256
# These let one host fill the table, which the default limit would prevent.
readonly SMALL=(--max-flows "$ROOM" --max-flows-per-host "$ROOM")

# fill FIRST-PORT: tries to open one and a half times as many flows as fit.
fill() {
	frame C2 "dst=$VOID" "sport=$1" "flows=$((ROOM * 3 / 2))" gap=100
}

quick full_table_refuses_and_counts
variants full_table_refuses_and_counts "$EACH_FIREWALL" tc-open
test_full_table_refuses_and_counts() {
	local port
	load "${SMALL[@]}"
	open_streams
	count admitted G "ip daddr $VOID"
	start_measuring
	fill 10000
	expect_count admitted "$((ROOM - 2))"
	expect_dropped "$((ROOM / 2 + 2))"
	expect "flows in status" "$(query status '[.flows.used, .flows.max]')" \
		= "[$ROOM,$ROOM]"
	expect "flows listed" "$(query flows length)" -eq "$ROOM"
	flowing udp tcp

	# Every flow that was let out can be answered, and no other.
	forbid C2 input "ip saddr $VOID"
	count answered C2 "ip saddr $VOID"
	for port in 10000 $((10000 + ROOM - 3)) $((10000 + ROOM - 2)); do
		frame G "src=$VOID" "dport=$port"
	done
	drain
	expect_count answered 2
}

refill() {
	open_streams
	count admitted G "ip daddr $VOID"
	fill 10000
	expect_count admitted "$((ROOM - 2))"
	elapse 7
	flowing udp tcp
	count readmitted G "ip daddr $VOID"
	fill 20000
	expect_count readmitted "$((ROOM - 2))"
	flowing udp tcp
	expect "the old flow" "$(seen_as udp)" = "S1 $W:4000"
}

variants fills_again_after_the_timeout native-ctflush native-open tc-open
test_fills_again_after_the_timeout() {
	load "${SMALL[@]}" --udp-timeout 4
	refill
}

test_fills_again_without_the_monitor() {
	load "${SMALL[@]}" --udp-timeout 4
	kill_monitor
	refill
}

variants closed_connections_make_room "$EACH_FIREWALL"
test_closed_connections_make_room() {
	load "${SMALL[@]}"
	open_streams
	ask C2 tcp "$S1" sport=10000 "flows=$((3 * ROOM))"
	flowing udp tcp
}

variants busy_flows_live_and_idle_ones_expire "$EVERYWHERE"
test_busy_flows_live_and_idle_ones_expire() {
	load --udp-timeout 4 --tcp-timeout 4 --icmp-timeout 4
	open_streams
	stream idle-udp C2 udp "$S1" sport=5000
	stream idle-tcp C2 tcp "$S1" sport=5001
	pings C2 "$S1" -e 5002
	stop idle-udp
	signal idle-tcp STOP

	# A reopened flow would have passed through the kernel.
	start_measuring
	elapse 8
	expect_offloaded 100
	expect "flows left" "$(query flows 'map(.inside.port) | sort')" = "[4000,4001]"

	count late C2 "ip saddr $S1"
	frame G dport=5000
	frame G dport=5001 proto=tcp
	frame G sport=5002 proto=icmp type=0
	flowing udp tcp
	expect_count late 0
}

# expect_flow PROTOCOL PORT STATE LIFETIME
expect_flow() {
	local left
	wait_for "$1 flow $2 to be $3" yields = "$3" flow "$1" "$2" .state
	left=$(flow "$1" "$2" .expires)
	expect "time left when $3" "$left" -le "$(($4 + 1))"
	expect "time left when $3" "$left" -ge "$(($4 - PATIENCE))"
}

variants states_and_default_timers native-open tc-open
test_states_and_default_timers() {
	local out=(C1 "dst=$VOID" size=0) in=(G "src=$VOID" size=0)
	forbid C1 input "ip saddr $VOID"
	load
	frame "${out[@]}"
	expect_flow udp 4000 unanswered 300
	frame "${in[@]}"
	expect_flow udp 4000 answered 300
	frame "${out[@]}" proto=icmp
	expect_flow icmp 4000 unanswered 60

	frame "${out[@]}" proto=tcp flags=S seq=0
	expect_flow tcp 4000 opening 240
	frame "${in[@]}" proto=tcp flags=SA seq=0
	frame "${out[@]}" proto=tcp
	expect_flow tcp 4000 established 7440
	frame "${out[@]}" proto=tcp flags=FA
	frame "${in[@]}" proto=tcp flags=FA ack=2
	frame "${out[@]}" proto=tcp seq=2 ack=2
	expect_flow tcp 4000 closed 240
}

variants flush "$EACH_FIREWALL" tc-open
test_flush() {
	load
	talk_all C1 "$S1" "$W"
	talk C1 udp "$S1" sport=4000
	expect "flows" "$(query flows length)" -eq 4
	succeeds xnat flush
	expect "flows" "$(query flows length)" -eq 0
	count late C1 "udp dport 4000"
	frame G
	talk C2 udp "$S2"
	expect_count late 0
	talk C1 udp "$S1" sport=4000
}

test_flush_makes_room() {
	load "${SMALL[@]}"
	fill 10000
	succeeds xnat flush
	wait_for "the room" yields -eq 0 query status .flows.used
	talk_all C1 "$S1" "$W"
}
