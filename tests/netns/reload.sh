# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A second load replaces the settings in place, under traffic.

start_traffic() {
	load "$@"
	open_remapped_streams
}

variants same_settings native-ctflush
test_same_settings() {
	local before
	start_traffic
	before=$(query stats .xdp.packets)
	load
	expect "packets by XDP" "$(query stats .xdp.packets)" -ge "$before"
	expect_traffic_survived
}

quick timeouts
variants timeouts native-ctflush
test_timeouts() {
	start_traffic
	load --udp-timeout 90s --tcp-timeout 2h --icmp-timeout 7 \
		--tcp-transitory-timeout 5m
	expect "timeouts" "$(query status \
		'.timeouts | [.udp, .tcp, .icmp, .tcp_transitory]')" = "[90,7200,7,300]"
	expect_traffic_survived
	ask C1 udp "$S2" sport=5000
	expect "time left" "$(flow udp 5000 .expires)" -le 91
	load
	expect "a timeout that was not given" "$(query status .timeouts.udp)" -eq 300
}

variants mode native-ctflush
test_mode() {
	start_traffic
	for MODE in generic tc native tc generic native; do
		load
		expect "wan0's mode" "$(xdp_mode wan0)" = "$MODE"
		expect_traffic_survived
	done
}

variants max_flows native-ctflush tc-open tc-open-clsact
test_max_flows() {
	local room
	start_traffic --max-flows 1024
	for room in 4096 256; do
		load --max-flows "$room" --max-flows-per-host "$room"
		expect "room" "$(query status .flows.max)" -eq "$room"
		expect_traffic_survived
	done
	frame C2 "dst=$VOID" sport=10000 flows=400 gap=100
	expect "flows" "$(query status .flows.used)" -eq 256
}

# load is held after it has copied the table and before it uses the copy. Meanwhile
# new flows open, and an older one gets its first answer.
variants flows_open_after_the_copy native-ctflush
test_flows_open_after_the_copy() {
	load --max-flows 1024
	occupy C2 4000
	frame C1 sport=4001 "dst=$VOID"
	spawn resize R "$TOOLS/probe" hold-at new-filter.1 \
		"$XNAT" load --mode "$MODE" --max-flows 2048 "${INTERFACES[@]}"
	await_output resize held
	wait_for "the hold" yields = T ps -o state= -p "${PIDS[resize]}"
	stream udp C1 udp "$S1" sport=4000
	stream tcp C1 tcp "$S1" sport=4000
	# shellcheck disable=SC2034 # For expect_traffic_survived.
	SEEN=$(seen_as udp)
	frame G dport=4001 "src=$VOID"
	wait_for "the answer" yields = answered flow udp 4001 .state
	signal resize CONT
	finish resize
	expect "room" "$(query status .flows.max)" -eq 2048
	expect "the flow that changed" "$(flow udp 4001 .state)" = answered
	expect_traffic_survived
}

# Two hosts open some two thousand flows a second from the same ports, beside a fast
# stream on an offloaded flow.
reload_while_flows_open() {
	local host room=16384 seen
	start_traffic --max-flows "$room" "$@"
	frame C1 sport=5000 "dst=$VOID"
	frame G dport=5000 "src=$VOID"
	count sent SW:c1 "ip daddr $VOID"
	count arrived G "ip daddr $VOID udp sport 5000"
	spawn_frames dense C1 "dst=$VOID" sport=5000 rounds=200000 gap=500
	for host in C1 C2; do
		spawn "flows-$host" "$host" "$TOOLS/probe" many-flows "dst=$S1" flows=4000
		await_output "flows-$host" ready
	done
	for MODE in native tc generic native; do
		load --max-flows "$((room += 1024))" --udp-timeout "$((room / 64))" "$@"
	done
	stop dense
	for host in C1 C2; do
		# One that has failed is gone, and finish says why.
		signal "flows-$host" TERM || true
		finish "flows-$host"
	done

	seen=$(cat "$WORK"/flows-C? | grep "^S1 $W:")
	expect "flows opened during the loads" "$(wc -l <<<"$seen")" -ge 100
	expect "ports that two flows share" "$(sort <<<"$seen" | uniq -d)" = ""
	drain
	expect "packets of the dense stream that arrived" \
		"$(counted arrived)" -ge "$(($(counted sent) * 98 / 100))"
	expect_traffic_survived
}

variants while_many_flows_open native-stateful
test_while_many_flows_open() {
	reload_while_flows_open
}

variants while_trusted_flows_open native-stateful
test_while_trusted_flows_open() {
	reload_while_flows_open --trust "$C1,$C2"
}

variants lans native-ctflush tc-open
test_lans() {
	start_traffic
	succeeds xnat load --mode "$MODE" lan0 wan0
	expect "interfaces" "$(query status '[.interfaces[].name] | sort')" \
		= '["lan0","wan0"]'
	expect_no_match "lan1" "$(on R ip link show lan1; on R tc qdisc show dev lan1)" \
		'xdp|clsact'
	expect "lan1's programs" "$(tc_programs lan1 ingress; tc_programs lan1 egress)" = ""
	expect_traffic_survived
	load
	expect_traffic_survived
	stop udp tcp
	talk_all C3 "$S1" "$W"
}

test_another_wan() {
	serve C3
	load
	succeeds xnat load lan0 lan1
	expect "wan0's mode" "$(xdp_mode wan0)" = tc
	talk_all C1 "$C3" "$R_LAN1"
}

test_nat_off_and_on() {
	route_lans_from_wan
	allow_leaks
	load
	stream udp C1 udp "$S1" sport=4000
	load --no-nat
	wait_for "plain routing" yields = "S1 $C1:4000" last_answer udp
	load --no-nat --stateless
	flowing_at_best udp
	load
	drain
	count untranslated G "ip saddr $C1"
	wait_for "translation" yields = "S1 $W:4000" last_answer udp
	flowing_at_best udp
	expect_count untranslated 0
}

variants failure_keeps_the_old_settings native-ctflush
test_failure_keeps_the_old_settings() {
	local before
	configure R "link add overlay up type vxlan id 1 dstport 4789"
	start_traffic
	before=$(query status 'del(.flows.used, .programs[].id)')
	refused 1 nosuch xnat load --udp-timeout 9 lan0 nosuch wan0
	refused 1 overlay xnat load --mode native --udp-timeout 9 --max-flows 512 \
		lan0 overlay wan0
	expect_same "status" "$before" "$(query status 'del(.flows.used, .programs[].id)')"
	expect_traffic_survived
}

test_unload_restores_the_first_state() {
	local before
	before=$(router_state)
	load
	succeeds xnat load --mode generic --max-flows 512 lan1 wan0
	expect_unload_restores "$before"
}
