# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# xnat run, as a supervisor uses it.

# expect_follows ADDRESS: the monitor takes up the WAN's new address.
expect_follows() {
	configure R "address flush dev wan0"
	address_wan "$1"
	wait_for "the new address" yields = "$1" interface wan0 address
}

variants a_restart_drops_nothing native-ctflush
test_a_restart_drops_nothing() {
	local before stop
	before=$(router_state)
	load
	open_remapped_streams
	for stop in TERM INT; do
		run_xnat service "$XNAT" "${INTERFACES[@]}"
		expect "the monitor" "$(monitor_pid)" -eq "${PIDS[service]}"
		expect_few_capabilities "${PIDS[service]}"
		signal service "$stop"
		finish service
		expect_match "run" "$(output service)" '^xnat: .*stay attached'
		moving 3 udp tcp
	done
	run_xnat service "$XNAT" "${INTERFACES[@]}"
	expect_traffic_survived
	refused 2 "standard input" xnat run -c - lan0 wan0 </dev/null
	refused 1 "another 'xnat run'" xnat run lan0 wan0
	expect_unload_restores "$before"
	finish service
}

test_says_when_it_is_ready() {
	local socket
	need socat
	for socket in "UNIX-RECV:$WORK/notify" ABSTRACT-RECV:notify; do
		spawn supervisor R socat -u "$socket" -
		wait_for "the socket" yields != "" on R ss -Hxa 'src *notify'
		socket=${socket/#UNIX-RECV:/}
		export NOTIFY_SOCKET=${socket/#ABSTRACT-RECV:/@}
		exits 1 xnat run lan0 nosuch
		spawn service R "$XNAT" run lan0 wan0
		await_output supervisor READY=1
		expect "the monitor" "$(monitor_pid)" -eq "${PIDS[service]}"
		succeeds xnat unload
		finish service
		expect "what it said" "$(output supervisor)" = READY=1
		stop supervisor
	done
}

runs_from() {
	[[ $(readlink "/proc/${PIDS[service]}/exe") == "$1" ]]
}

test_goes_on_as_the_monitor_of_each_load() {
	local built=$XNAT
	local XNAT=$WORK/xnat
	install "$built" "$XNAT"
	run_xnat service "$XNAT" lan0 wan0
	succeeds xnat forward add "tcp:8080=$C1:7"
	expect_follows 203.0.113.6
	install "$built" "$XNAT"
	runs_from "$XNAT (deleted)"
	load --max-flows 512
	wait_for "the new binary" runs_from "$XNAT"
	await_service service
	expect_follows 203.0.113.7

	rm "$XNAT"
	head -c 20000 "$built" >"$XNAT"
	chmod +x "$XNAT"
	XNAT=$built
	load
	await_output service 'warning: cannot execute'
	await_service service
	expect_follows "$W"
	expect_few_capabilities "${PIDS[service]}"
	succeeds xnat unload
	finish service
}

quick hangup_reads_the_file_again
variants hangup_reads_the_file_again native-ctflush
test_hangup_reads_the_file_again() {
	local before
	cd "$WORK" || return
	printf '%s\n' "lan = lan0" "wan = wan0" "udp-timeout = 77" >run
	spawn service R ip netns exec R "$XNAT" -c run run --icmp-timeout 9 --mode "$MODE"
	await_service service
	open_remapped_streams
	sed -i 's/77/88/; $a max-flows = 512' run
	signal service HUP
	wait_for "the new settings" yields = "[88,9]" query status '.timeouts | [.udp, .icmp]'
	await_service service

	before=$(query status 'del(.flows.used)')
	echo "udp-timout = 5" >>run
	signal service HUP
	await_output service 'old settings remain'
	expect_match "run" "$(output service)" '^xnat: run:5: .*udp-timout'
	expect_same "status" "$before" "$(query status 'del(.flows.used)')"
	expect_traffic_survived
	signal service TERM
	finish service
}

test_is_as_small_as_the_background_monitor() {
	local background
	load
	expect_follows 203.0.113.7
	background=$(anonymous_memory "$(monitor_pid)")
	run_xnat service "$XNAT" "${INTERFACES[@]}"
	# The first GC pass loads the control program, and either process may have had
	# it.
	expect "KB" "$(anonymous_memory "${PIDS[service]}")" -le "$((background * 3 / 2 + 256))"
}

variants takes_over_from_an_older_release native-ctflush
test_takes_over_from_an_older_release() {
	need_release 2
	succeeds ip netns exec R "$OLD_XNAT" load "${INTERFACES[@]}"
	open_remapped_streams
	run_xnat service "$XNAT" "${INTERFACES[@]}"
	expect_traffic_survived
}

stop_while_unlocked() {
	signal service STOP
	wait_for "the stop" yields = T ps -o state= -p "${PIDS[service]}"
	is_listening "${PIDS[service]}" || ! signal service CONT
}

# With the programs gone, load finds no instance, and so cannot mark the old one as
# replaced.
test_follows_a_load_that_starts_afresh() {
	local device
	run_xnat service "$XNAT" --mode tc lan0 wan0
	wait_for "the monitor to rest" stop_while_unlocked
	for device in lan0 wan0; do
		remove_tc_programs "$device" ingress
		remove_tc_programs "$device" egress
	done
	load --udp-timeout 77
	signal service CONT
	expect_follows 203.0.113.7
	expect "the timeout" "$(query status .timeouts.udp)" -eq 77
}

test_finishes_a_killed_unload() {
	local before
	before=$(router_state)
	run_xnat service "$XNAT" "${INTERFACES[@]}"
	succeeds on R "$TOOLS/probe" kill-at del-filter.3 "$XNAT" unload
	finish service
	expect_same "R" "$before" "$(router_state)"
}
