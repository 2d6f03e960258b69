# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# load changes everything or nothing, and unload removes only what load added.

# round_trip: R is the same after a load, traffic and an unload.
round_trip() {
	local before
	before=$(router_state)
	load
	talk C1 udp "$S1"
	expect_unload_restores "$before"
}

quick unload_restores
variants unload_restores "$EACH_MODE" auto-stateful native-open-clsact
test_unload_restores() {
	round_trip
	expect "unload's diagnostics" "$ERR" = ""
}

# Writing ip_forward resets these as a side effect.
test_unload_restores_what_forwarding_overwrote() {
	tune R ipv4.conf.lan1.forwarding=1 ipv4.conf.all.accept_redirects=0
	round_trip
}

test_unload_warns_when_forwarding_stays_on() {
	tune R ipv4.ip_forward=1
	round_trip
	expect_match "unload" "$ERR" '^xnat: warning: .*forwarding'
}

# add_foreign_filter DEVICE
add_foreign_filter() {
	on R tc filter add dev "$1" ingress pref 100 \
		bpf object-file "$TOOLS/foreign.bpf.o" section tc direct-action
}

variants unload_keeps_an_earlier_filter native-open-clsact native-open
test_unload_keeps_an_earlier_filter() {
	on R tc qdisc add dev wan0 clsact
	on R tc qdisc add dev lan1 clsact
	add_foreign_filter wan0
	round_trip
}

variants unload_keeps_a_later_filter native-open-clsact
test_unload_keeps_a_later_filter() {
	load
	add_foreign_filter wan0
	succeeds xnat unload
	succeeds on R tc filter show dev wan0 ingress
	expect_match "filters" "$OUT" foreign
	expect_no_match "filters" "$OUT" xnat
}

test_unload_needs_no_monitor() {
	local before
	before=$(router_state)
	load
	kill_monitor
	succeeds xnat unload
	expect_same "R after unload" "$before" "$(router_state)"
}

variants unload_under_traffic "$EACH_MODE"
test_unload_under_traffic() {
	local pass
	spawn_frames flood C1 "dst=$VOID" flows=50 rounds=2000 gap=1000
	for pass in 1 2 3; do
		load
		count "pass$pass" G "ip saddr $W ip daddr $VOID"
		wait_for "traffic" yields -ge 100 counted "pass$pass"
		succeeds xnat unload
	done
}

test_load_says_what_it_did() {
	succeeds xnat load lan0 wan0
	expect_match "load" "$OUT" lan0
	expect_match "load" "$OUT" "wan0.*$W|$W.*wan0"
	expect_match "load" "$OUT$ERR" 'firewall'
	expect_no_match "load" "$ERR" warning
	expect "forwarding" "$(on R sysctl -n net.ipv4.ip_forward)" -eq 1
}

# A monitor that kept load's output open would hang a pipe or an SSH session.
test_load_returns_through_a_pipe() {
	xnat load lan0 wan0 2>&1 | timeout "$PATIENCE" cat >/dev/null
	expect "monitors" "$(monitors)" = "$(monitor_pid)"
}

test_loads_at_the_same_moment() {
	local name
	for name in one two three; do
		spawn "$name" R ip netns exec R "$XNAT" load lan0 lan1 wan0
	done
	for name in one two three; do
		finish "$name"
	done
	wait_for "one monitor" yields = "$(monitor_pid)" monitors
	expect "programs" "$(tc_programs wan0 egress | wc -l)" -eq 1
	talk_all C1 "$S1" "$W"
}

# Whichever comes last, the router is wholly loaded or wholly not.
test_loads_and_unloads_at_the_same_moment() {
	local before name
	local -A commands=([small]="load --max-flows 256 lan0 wan0" [first]=unload
		[tc]="load --mode tc lan0 lan1 wan0" [second]=unload
		[generic]="load --mode generic --max-flows 512 lan0 lan1 wan0")
	before=$(router_state)
	load
	stream udp C1 udp "$S1"
	for name in "${!commands[@]}"; do
		# shellcheck disable=SC2086 # Several arguments.
		spawn "$name" R ip netns exec R "$XNAT" ${commands[$name]}
	done
	for name in "${!commands[@]}"; do
		finish "$name"
	done
	if xnat status >/dev/null 2>&1; then
		wait_for "one monitor" yields = "$(monitor_pid)" monitors
		moving 3 udp
	else
		wait_for "the monitor to end" no_monitor
		expect_same "R" "$before" "$(router_state)"
	fi
	expect_unload_restores "$before"
	expect "files left" "$(ls /run/xnat)" = ""
}

test_monitor_keeps_few_capabilities() {
	load
	expect_few_capabilities "$(monitor_pid)"
}

# G translates too, as a carrier's NAT would.
test_an_instance_in_each_namespace() {
	local outer=(ip netns exec G "$XNAT")
	load
	exits 1 "${outer[@]}" status
	succeeds "${outer[@]}" load --mode generic isp s1
	talk_all C1 "$S1" "${S1%.*}.1"
	expect "G's inside hosts" "$("${outer[@]}" flows -j |
		jq -r 'map(.inside.address) | unique[]')" = "$W"
	expect "packets by G's XDP" \
		"$("${outer[@]}" stats -j | jq .xdp.packets)" -ge "$ROUNDS"
	expect "R's inside hosts" \
		"$(query flows 'map(.inside.address) | unique[]')" = "$C1"

	succeeds "${outer[@]}" unload
	wait_for "one monitor" yields = "$(monitor_pid)" monitors
	talk_all C1 "$S1" "$W"
}

is_writing() {
	grep -q pipe_write "/proc/${PIDS[$1]}/wchan"
}

test_a_stopped_console_holds_up_nothing() {
	local console
	mkfifo "$WORK/console"
	exec {console}<>"$WORK/console"
	head -c 65536 /dev/zero >&"$console"
	spawn loader R sh -c "exec '$XNAT' load -j lan0 wan0 >$WORK/console"
	wait_for "load to print" is_writing loader
	configure R "address flush dev wan0"
	address_wan 203.0.113.6
	wait_for "the new address" yields = 203.0.113.6 interface wan0 address
	stop loader
}
