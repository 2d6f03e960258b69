# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# load and unload are killed under traffic, and the next command must recover.
#
# Each case kills the command at a few of the points that ../tool/interrupt.c
# describes. With KILL_POINTS=2/8 it uses the second eighth of all points instead; a
# case has no time for more. This tries every point:
#
#   for n in {1..8}; do KILL_POINTS=$n/8 tests/netns/run 'interrupted/*_anywhere'; done

readonly JIT=/proc/sys/net/core/bpf_jit_enable
readonly FIRST=(--mode native --max-flows 256 --poll all lan0 lan1 wan0)
readonly SECOND=(--mode generic --max-flows 512 --udp-timeout 90 --poll wan0 lan0 wan0)

xnat() {
	on R "$XNAT" "$@"
}

# Gives R everything that a load can change: a lasting /sys with a bpffs, NICs that
# can be polled, and sysctls that turning on forwarding overwrites. Only the
# machine's first namespace has the JIT sysctl, so a file stands in for it.
prepare_router() {
	local device
	on R mount -t sysfs sysfs /sys
	mount -t bpf bpf /sys/fs/bpf
	on R mount -t tmpfs tmpfs "${JIT%/*}"
	on R tee "$JIT" <<<0 >/dev/null
	for device in lan0 lan1 wan0; do
		set_features R "$device" gro on
	done
	tune R ipv4.conf.lan1.forwarding=1 ipv4.conf.all.accept_redirects=0
	BEFORE=$(whole_state)
}

whole_state() {
	router_state
	on R grep -H '' "$JIT" /sys/class/net/*/threaded
	find /run /sys/fs/bpf -path '/run/xnat/*' -o -path '/sys/fs/bpf/xnat*'
}

expect_unload_recovers() {
	succeeds xnat unload
	wait_for "the monitor to end" no_monitor
	expect_same "R after unload" "$BEFORE" "$(whole_state)"
}

# killed_at POINT ARGUMENT...
killed_at() {
	local status=0
	on R "$TOOLS/probe" kill-at "$1" "$XNAT" "${@:2}" >"$WORK/points" 2>&1 || status=$?
	# The calls for flows and pins vary in number from one run to the next.
	[[ $status == 0 || ($status == 1 && ${KILL_POINTS-}) ]] ||
		fail "no kill at $1: $(tail -n 3 "$WORK/points")"
}

# at_each_point STEP POINT...: STEP POINT must call killed_at, and leave R as it
# found it.
at_each_point() {
	local point points=("${@:2}") share=${KILL_POINTS-}
	if [[ $share ]]; then
		"$1" nowhere
		mapfile -t points < <(sed -n 's/^point //p' "$WORK/points" |
			split -n "r/$share")
		expect "points" "${#points[@]}" -gt 0
	fi
	for point in "${points[@]}"; do
		echo "killed at $point"
		"$1" "$point"
	done
}

# Every interface has the same ingress and egress program, the undo log is empty,
# and there is one monitor.
expect_consistent() {
	local device programs
	programs=$(for device in "${INTERFACES[@]}"; do
		tc_programs "$device" ingress
		tc_programs "$device" egress
	done | sort | uniq -c)
	expect "hooks for each program" "$(awk '{ print $1 }' <<<"$programs" | xargs)" \
		= "${#INTERFACES[@]} ${#INTERFACES[@]}"
	expect "files" "$(find /run/xnat -type f ! -empty ! -name '*.lock')" = ""
	wait_for "one monitor" yields = "$(monitor_pid)" monitors
}

# The stream udp has never had another port, and neither stream has ended.
expect_flows_kept() {
	moving 2 udp tcp
	expect "the UDP flow" "$(seen_as udp)" = "$SEEN"
}

# C2 holds the streams' port, so a reopened flow would show as a changed port. A
# connection that lost its flow lingers, so each call uses a new port.
start_streams() {
	SPORT=$((${SPORT-4999} + 1))
	succeeds xnat load "${FIRST[@]}"
	occupy C2 "$SPORT"
	stream udp C1 udp "$S1" "sport=$SPORT"
	stream tcp C1 tcp "$S1" "sport=$SPORT"
	SEEN=$(seen_as udp)
}

# Keeps LAN traffic flowing, so that a leak at any moment would be seen.
start_sender() {
	spawn_frames sender C1 "dst=$VOID" flows=4 rounds=100000 gap=2000
}

first_load_step() {
	killed_at "$1" load "${FIRST[@]}"
	expect_unload_recovers
	killed_at "$1" load "${FIRST[@]}"
	succeeds xnat load "${FIRST[@]}"
	expect_consistent
	ask C1 tcp "$S1"
	expect_unload_recovers
}

variants first_load_anywhere native-stateful native-stateful-clsact
test_first_load_anywhere() {
	prepare_router
	start_sender
	if [[ $HOOKS == clsact ]]; then
		at_each_point first_load_step new-filter.1 new-qdisc.2
	else
		at_each_point first_load_step new-filter.1 new-filter.3 sysfs.2
	fi
}

# Kills the monitor first, or it would recover before the next command could.
reload_step() {
	kill_monitor
	killed_at "$1" load "${SECOND[@]}"
	expect_flows_kept
	succeeds xnat load "${FIRST[@]}"
	expect_consistent
	expect_flows_kept
	ask C2 tcp "$S1"
}

variants reload_then_load_anywhere native-ctflush
test_reload_then_load_anywhere() {
	prepare_router
	start_streams
	at_each_point reload_step new-filter.4 new-filter.7 xdp.2 fork.1
	expect_unload_recovers
}

reload_and_unload_step() {
	succeeds xnat load "${FIRST[@]}"
	kill_monitor
	killed_at "$1" load "${SECOND[@]}"
	expect_unload_recovers
}

variants reload_then_unload_anywhere native-open native-open-clsact
test_reload_then_unload_anywhere() {
	prepare_router
	start_sender
	at_each_point reload_and_unload_step new-filter.6 del-filter.5
}

# The flows survive as long as one TC program is still attached.
unload_step() {
	local kept=
	start_streams
	killed_at "$1" unload
	if xnat status >/dev/null 2>&1; then kept=yes; fi
	succeeds xnat load "${FIRST[@]}"
	expect_consistent
	[[ ! $kept ]] || expect_flows_kept
	stop udp tcp
	killed_at "$1" unload
	expect_unload_recovers
}

variants unload_anywhere native-stateful
test_unload_anywhere() {
	prepare_router
	start_sender
	at_each_point unload_step sysctl.2 del-filter.6
}

# The instance record names the new table, but packets still use the old one, so the
# flows' copies in the new table expire.
variants flows_of_both_tables_are_kept native-ctflush
test_flows_of_both_tables_are_kept() {
	prepare_router
	start_streams
	kill_monitor
	killed_at new-filter.5 load --udp-timeout 2 --max-flows 512 lan0 lan1 wan0
	expect "room" "$(query status .flows.max)" -eq 512
	wait_for "the copy to expire" yields = "" flow udp "$SPORT" .state
	succeeds xnat load "${FIRST[@]}"
	expect_traffic_survived
}

variants the_pause_expires native-open native-open-clsact
test_the_pause_expires() {
	load --max-flows 256
	kill_monitor
	killed_at new-filter.4 load --max-flows 512 lan0 lan1 wan0
	frame C1 "dst=$VOID"
	ask R udp "$S1"
	expect "packets dropped" "$(outcome paused)" -eq 1
	retry ask C1 udp "$S1" wait=500
}

# The old monitor is gone by the time that load starts the new one.
monitor_step() {
	killed_at "$1" load "${SECOND[@]}"
	if [[ $1 != fork.* ]]; then
		# An address change wakes the monitor before its next sweep.
		configure R "address "{add,delete}" 127.0.0.2/8 dev lo"
		wait_for "the monitor" yields = "" find /run/xnat -name '*.ledger' ! -empty
		if [[ $(query status .flows.max) == 512 ]]; then
			local INTERFACES=(lan0 wan0)
			expect "wan0's mode" "$(xdp_mode wan0)" = generic
		fi
		expect_consistent
		ask C2 tcp "$S1"
	fi
	expect_flows_kept
	succeeds xnat load "${FIRST[@]}"
}

variants the_monitor_recovers_anywhere native-ctflush
test_the_monitor_recovers_anywhere() {
	prepare_router
	start_streams
	at_each_point monitor_step new-filter.4 new-filter.6
	expect_unload_recovers
}

quick stricter_filtering_still_ends_flows
test_stricter_filtering_still_ends_flows() {
	load --filtering endpoint
	ask C1 udp "$S1" sport=4000
	frame G "src=$S2"
	wait_for "the inbound flow" yields = 2 query flows length
	kill_monitor
	killed_at new-filter.2 load "${INTERFACES[@]}"
	load
	expect "remote hosts" "$(query flows '.[].remote.address')" = "$S1"
}

# The record must not claim the new layout for the old release's maps.
variants upgrade native-ctflush
test_upgrade() {
	local point
	need_release 1
	succeeds on R "$OLD_XNAT" load --max-flows 256 "${INTERFACES[@]}"
	open_remapped_streams
	kill_monitor
	for point in new-filter.4 new-filter.5; do
		killed_at "$point" load --max-flows 256 "${INTERFACES[@]}"
	done
	load --max-flows 256
	expect_consistent
	expect_traffic_survived
}

# A second translation would move the port, or drop the answer as wan_to_lan.
expect_translated_once() {
	SPORT=$((${SPORT-5999} + 1))
	ask C1 udp "$S1" "sport=$SPORT"
	expect "C1" "$ANSWER" = "S1 $W:$SPORT"
}

move_step() {
	succeeds on R "$OLD_XNAT" load --mode tc --max-flows 256 "${INTERFACES[@]}"
	kill_monitor
	killed_at "$1" load --max-flows 256 --mode tc "${INTERFACES[@]}"
	[[ ${KILL_POINTS-} ]] ||
		expect_match "wan0" "$(tcx list wan0 egress; tcx list wan0 ingress)" 'xnat_(skip|pass)'
	[[ $(tc_programs wan0 egress; tc_programs lan0 egress) == *xnat_pause* ]] ||
		expect_translated_once
	load --max-flows 256
	expect_consistent
	expect_translated_once
	succeeds xnat unload
}

# The former release has clsact filters. These points are in the moves of wan0's
# programs to tcx, while they are attached in both places.
variants move_to_tcx_anywhere tc-open
test_move_to_tcx_anywhere() {
	need_release 4
	use_interfaces lan0 wan0
	at_each_point move_step del-filter.{9,10,13}
}
