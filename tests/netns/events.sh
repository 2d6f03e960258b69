# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# xnat events: each flow as it opens and closes.

# query_events NAME FILTER: runs jq on an array of the events printed so far.
query_events() {
	jq -src "$2" "$WORK/$1" 2>/dev/null
}

quick open_and_close
variants open_and_close native-open tc-stateful
test_open_and_close() {
	local began=$((EPOCHSECONDS - 1))
	load
	ask C2 udp "$S1" sport=4000
	watch_events json -j
	watch_events text
	watch_events others --host "$C2"
	talk C1 udp "$S1" sport=4000
	succeeds xnat flush --host "$C1"
	await_output json close
	expect "the events" "$(query_events json 'map([.event, .protocol, .inside.address,
		.outside.port, .remote.address, .reason, .out.packets, .in.packets] |
		join(" ") | sub(" +$"; "")) | join(", ")')" \
		= "open udp $C1 $PORT $S1, close udp $C1 $PORT $S1 ended $ROUNDS $ROUNDS"
	expect "events at a wrong time" "$(query_events json "map(.time_ms / 1000 |
		select(. < $began or . > $((EPOCHSECONDS + 1)))) | length")" -eq 0
	await_output text "^[0-9-]{10}T[0-9:]{8}Z open  udp $C1:4000 $W:$PORT $S1:7$"
	await_output text "close udp $C1:4000 .* ended packets=$ROUNDS/$ROUNDS bytes=[0-9]+/[0-9]+$"

	succeeds xnat flush
	await_output others "close udp $C2:4000"
	expect "C2's events" "$(output others | wc -l)" -eq 1
}

test_an_idle_flow_expires() {
	load --udp-timeout 1
	watch_events json -j
	ask C1 udp "$S1"
	await_output json '"reason":"expired"'
}

test_a_restored_flow_opens_again() {
	load
	ask C1 udp "$S1"
	succeeds xnat save "$WORK/flows"
	watch_events json -j
	succeeds xnat flush
	succeeds xnat restore "$WORK/flows"
	wait_for "both events" yields = '["close","open"]' query_events json 'map(.event)'
}

test_a_slow_reader_is_told_what_it_lost() {
	local flows=20000
	load --max-flows 32768
	watch_events json -j
	signal json STOP
	frame C1 "dst=$VOID" sport=10000 "flows=$flows" gap=10
	drain
	flows=$(query status .flows.used)
	signal json CONT
	wait_for "every event to be printed or missed" yields = "$flows" \
		query_events json 'map(.count // 1) | add'
	expect "the first line" "$(query_events json '.[0].event')" = lost
	expect "flows that are there twice" \
		"$(query_events json '.[1:] | length - (map(.inside.port) | unique | length)')" -eq 0
}

test_it_outlasts_a_load_and_ends_with_unload() {
	local status=0
	load
	watch_events text
	ask C1 udp "$S1" sport=4000
	load --max-flows 512
	# Long enough for it to notice.
	elapse 1.2
	ask C1 udp "$S1" sport=4001
	succeeds xnat flush
	wait_for "four events" yields -eq 4 grep -c "udp $C1" "$WORK/text"
	# A stopped top holds the programs open, so they outlive the unload.
	spawn holder R "$XNAT" top --interval 1
	await_output holder flows
	signal holder STOP
	succeeds xnat unload
	wait "${PIDS[text]}" || status=$?
	expect "its exit status" "$status" -eq 1
	await_output text "^xnat: not loaded"
}

test_it_ends_with_its_pipe() {
	load
	succeeds timeout "$PATIENCE" ip netns exec R sh -c "'$XNAT' events | true"
}
