# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Another tool's tcx program or clsact filter may end the chain, so xnat runs first.

readonly NEXT=-1 PASS=0 DROP=2

# add_filter DEVICE ingress|egress: it has xnat's priority, and ends the chain.
add_filter() {
	on R tc qdisc replace dev "$1" clsact
	on R tc filter add dev "$1" "$2" priority 1 protocol all \
		bpf object-file "$TOOLS/foreign.bpf.o" section classifier direct-action
}

# order DEVICE ingress|egress: the names of the programs.
order() {
	tc_programs "$@" | cut -d ' ' -f 1 | xargs
}

# await_first DEVICE OTHER: on both sides, xnat runs first and OTHER second.
await_first() {
	local side
	for side in egress ingress; do
		wait_for "xnat to run first on $1's $side" \
			yields = "xnat_$side $2" order "$1" "$side"
	done
}

# doctor_names SEVERITY ID REGEX
doctor_names() {
	local status=0
	[[ $1 != fault ]] || status=1
	exits "$status" xnat doctor -j
	expect_match "doctor" "$(jq -r ".findings[] |
		select(.severity == \"$1\" and .id == \"$2\").message" <<<"$OUT")" "$3"
}

quick tcx_before_load
variants tcx_before_load native-stateful tc-open
test_tcx_before_load() {
	local before
	tcx append wan0 egress "$PASS"
	tcx append wan0 ingress "$PASS"
	before=$(router_state)
	load
	talk_all C1 "$S1" "$W"
	doctor_names note other-program "wan0's egress, foreign_tcx \(id [0-9]+\)"
	expect_unload_restores "$before"
}

variants tcx_after_load tc-stateful
test_tcx_after_load() {
	load
	tcx append wan0 egress "$PASS"
	tcx append wan0 ingress "$PASS"
	talk_all C1 "$S1" "$W"
	load --max-flows 512
	await_first wan0 foreign_tcx
	talk_all C2 "$S1" "$W"
}

test_later_programs_still_run() {
	tcx append wan0 egress "$NEXT"
	load
	pings C1 "$S1"
	tcx append wan0 egress "$DROP"
	unanswered C1 udp "$S1"
}

# The program ahead lets xnat run, so a leak could come only from the move.
variants tcx_is_put_first tc-stateful
test_tcx_is_put_first() {
	load
	open_remapped_streams
	spawn_frames sender C1 "dst=$VOID" flows=4 rounds=100000 gap=200
	tcx prepend wan0 egress "$NEXT"
	tcx prepend wan0 ingress "$NEXT"
	await_first wan0 foreign_tcx
	stop sender
	retry expect_traffic_survived
}

test_matched_lans() {
	use_interfaces 'lan*' wan0
	on R tc qdisc add dev lan1 ingress
	load
	expect "tcx on lan0" "$(tcx list lan0 ingress)" = ""
	talk_all C3 "$S1" "$W"
	tcx append lan0 egress "$PASS"
	tcx append lan0 ingress "$PASS"
	await_first lan0 foreign_tcx
	talk_all C1 "$S1" "$W"
}

variants filter_before_load native-stateful native-stateful-clsact
test_filter_before_load() {
	add_filter wan0 egress
	add_filter wan0 ingress
	load
	talk_all C1 "$S1" "$W"
	doctor_names note other-program "wan0's ingress, foreign_ok \(id [0-9]+\)"
}

variants filter_after_load tc-stateful-clsact tc-open
test_filter_after_load() {
	local device
	use_interfaces 'lan*' wan0
	load
	for device in wan0 lan0; do
		add_filter "$device" egress
		add_filter "$device" ingress
		await_first "$device" foreign_ok
	done
	talk_all C1 "$S1" "$W"
}

# put_ahead: of xnat on wan0's egress. Sets OTHER to the program's name.
put_ahead() {
	if [[ $HOOKS == clsact ]]; then
		add_filter wan0 egress
		OTHER=foreign_ok
	else
		tcx prepend wan0 egress "$PASS"
		OTHER=foreign_tcx
	fi
}

variants without_the_monitor native-open native-open-clsact
test_without_the_monitor() {
	load
	kill_monitor
	put_ahead
	doctor_names fault tc-not-first "wan0's egress, $OTHER \(id [0-9]+\) runs before"
	expect_match "status" "$(interface wan0 notes)" "$OTHER .* runs before"
	load
	expect_match "load" "$ERR" "warning: wan0: $OTHER"
	talk_all C1 "$S1" "$W"
}

# load replaces four programs. It then attaches xnat_drop, detaches the egress
# program, and attaches that again.
variants a_move_is_killed tc-open tc-open-clsact
test_a_move_is_killed() {
	local point
	use_interfaces lan0 wan0
	for point in del-filter.1 new-filter.6; do
		load
		kill_monitor
		put_ahead
		succeeds on R "$TOOLS/probe" kill-at "$point" "$XNAT" load --mode tc lan0 wan0
		expect_match "wan0's egress" "$(order wan0 egress)" '^xnat_drop'
		frame C1 "dst=$VOID"
		load
		expect_match "wan0's egress" "$(order wan0 egress)" "^xnat_egress( $OTHER)+\$"
		ask C1 udp "$S1"
	done
}

variants a_moved_link_does_not_expose_the_instance tc-open
test_a_moved_link_does_not_expose_the_instance() {
	load
	add_host X
	configure R "link set lan1 netns X"
	exits 1 ip netns exec X "$XNAT" status
	succeeds ip netns exec X "$XNAT" unload
	talk_all C1 "$S1" "$W"
}
