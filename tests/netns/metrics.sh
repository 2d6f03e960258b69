# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The verbs that report traffic: hosts, metrics and top.

# host ADDRESS: prints its current and total flows, then its packets and bytes in
# each direction.
host() {
	query hosts ".[] | select(.address == \"$1\") |
		[.flows, .flows_total, (.sent, .received | .packets, .bytes)] | join(\" \")"
}

# exchange PORT OUT IN: so many datagrams of 100 bytes each way, for C1.
exchange() {
	frame C1 "dst=$VOID" "sport=$1" size=72 "rounds=$2"
	drain
	frame G "src=$VOID" "dport=$1" size=72 "rounds=$3"
	drain
}

quick totals_outlast_flows
variants totals_outlast_flows native-open tc-stateful
test_totals_outlast_flows() {
	forbid C1 input "ip saddr $VOID"
	load
	start_measuring
	exchange 4000 30 50
	exchange 4001 20 10
	# Beside a firewall, what has had no reply stays in the kernel.
	if [[ $FIREWALL == open ]]; then
		expect_offloaded 90 20
	else
		expect_offloaded 50 60
	fi
	expect "C1" "$(host "$C1")" = "2 2 50 5000 60 6000"
	succeeds xnat flush --port 4000
	expect "C1 after a flush" "$(host "$C1")" = "1 2 50 5000 60 6000"
	load --max-flows 512 --udp-timeout 2
	exchange 4002 5 5
	wait_for "the flows to expire" yields -eq 0 query status .flows.used
	expect "C1 in the end" "$(host "$C1")" = "0 3 55 5500 65 6500"
	expect_match "hosts" "$(xnat hosts)" "^$C1 +0 +3 +55 +5.50k +65 +6.50k$"
	expect "hosts" "$(query hosts length)" -eq 1
}

test_a_flow_from_outside_counts_to_its_host() {
	local option
	forbid C1 input "ip saddr $S1"
	route_lans_from_wan
	allow_leaks
	for option in "--forward=udp:4000=$C1" --no-nat; do
		load "$option"
		frame G size=72 rounds=3 "dst=$([[ $option == --no-nat ]] && echo "$C1" || echo "$W")"
		drain
		expect "C1" "$(host "$C1")" = "1 1 0 0 3 300"
		succeeds xnat flush
		expect "C1 after a flush" "$(host "$C1")" = "0 1 0 0 3 300"
		succeeds xnat unload
	done
}

# metric NAME-AND-LABELS
metric() {
	xnat metrics | grep -F "$1 " | awk '!/^#/ { print $NF }'
}

# A loop of flushes keeps moving counts from the flows to the host's totals.
test_a_hosts_counter_never_falls() {
	local readings=() i
	load
	spawn churn R sh -c "while '$XNAT' flush; do :; done"
	spawn_frames sender C1 "dst=$VOID" flows=2000 rounds=100 gap=100
	wait_for "traffic" yields != "" host "$C1"
	for i in {1..25}; do
		readings[i]=$(metric "xnat_host_packets_total{host=\"$C1\",direction=\"sent\"}")
	done
	stop churn sender
	printf '%s\n' "${readings[@]}" | sort -nc
	expect "the last reading" "${readings[25]}" -gt "${readings[1]}"
}

test_metrics() {
	local text odd=$'x"\\\303\251'
	on R ip link add "$odd" type veth peer name $'x\377'
	use_interfaces lan0 'x*' wan0
	load
	talk C1 udp "$S1"
	succeeds xnat metrics
	text=$OUT
	"$TOOLS/promtool" check metrics <<<"$text"
	expect "the odd name" "$(grep -cF 'interface="x\"\\é"' <<<"$OUT")" -eq 1
	xnat status -j | iconv -f UTF-8 -t UTF-8 >/dev/null
	expect "packets by XDP" "$(metric 'xnat_packets_total{carrier="xdp"}')" \
		-eq "$(query stats .xdp.packets)"
	expect "C1's packets" \
		"$(metric "xnat_host_packets_total{host=\"$C1\",direction=\"received\"}")" -eq "$ROUNDS"
	expect "flows" "$(metric xnat_flows) $(metric xnat_flows_opened_total)" = "1 1"
	kill_monitor
	expect "the monitor" "$(metric xnat_monitor_up)" -eq 0
	exits 3 "$TOOLS/promtool" check metrics <<<"${text//xnat_jit/xnat_jit_total}"

	load --no-nat --stateless
	xnat metrics | "$TOOLS/promtool" check metrics
}

# C2 sends more than C1, and C3 has a flow that has long been larger but is idle.
start_uneven_traffic() {
	load
	frame C3 "dst=$VOID" size=1400 rounds=2000 gap=10
	stream small C1 udp "$S1" sport=4000
	spawn_frames large C2 "dst=$VOID" sport=4001 size=1000 rounds=10000 gap=5000
}

test_top_ranks_by_rate() {
	start_uneven_traffic
	succeeds xnat top -j --count 2 --interval 1
	expect "views" "$(jq -s length <<<"$OUT")" -eq 2
	expect "the second" "$(jq -sc '.[1] | [(.busiest_hosts | map(.address)),
		(.busiest_flows | map(.inside.port)), .flows.used, .xdp.packets > 0,
		.busiest_flows[0].out_bytes % 1028]' <<<"$OUT")" \
		= "[[\"$C2\",\"$C1\",\"$C3\"],[4001,4000],3,true,0]"
	succeeds xnat top --host "$C1"
	expect_match "top" "$OUT" "^ *[0-9.]+k +[0-9.]+k xdp +udp +$C1:4000 +$S1:7$"
	expect_no_match "top" "$OUT" "$C2|"$'\e'
}

# reload_while_running NAME MAX-FLOWS...: loads with each in turn, until NAME ends.
reload_while_running() {
	local deadline=$((SECONDS + PATIENCE)) flows
	while kill -0 "${PIDS[$1]}" 2>/dev/null; do
		((SECONDS < deadline)) || fail "$1 has not returned in $PATIENCE s"
		for flows in "${@:2}"; do
			load --max-flows "$flows"
		done
	done
	finish "$1"
}

# A load with another max-flows replaces the table.
test_top_returns_while_loads_keep_coming() {
	local sizes
	load --max-flows 512
	stream small C1 udp "$S1" sport=4000
	for sizes in 512 "1024 512"; do
		spawn top R "$XNAT" top -j --count 1 --interval 2
		# shellcheck disable=SC2086 # A list.
		reload_while_running top $sizes
		expect "the view" "$(output top | jq -c '[.xdp.packets + .tc.packets > 0,
			.busiest_hosts[0].address]')" = "[true,\"$C1\"]"
	done
}

# on_console NAME COMMAND: runs it on a terminal of unknown size, like a serial
# line. Whatever is written to $keys is typed there.
on_console() {
	mkfifo "$WORK/$1.keys"
	exec {keys}<>"$WORK/$1.keys"
	spawn "$1" R sh -c "TERM=vt100 exec script -qec \"$2\" /dev/null <$WORK/$1.keys"
}

widest() {
	sed -E 's/\x1b\[[HJK]|\r//g' "$WORK/$1" | wc -L
}

test_a_serial_console() {
	local keys
	need script
	start_uneven_traffic
	frame C1 "dst=$VOID" sport=10000 flows=40
	on_console top "stty -g && '$XNAT' top --interval 1 && stty -g && '$XNAT' flows"
	await_output top "$C2:4001"
	# It goes on with the new table.
	load --max-flows 512
	await_output top "of 512 flows"
	echo -n q >&"$keys"
	finish top
	expect "terminal modes, before and after" \
		"$(grep -Eo '([0-9a-f]+:){30,}' "$WORK/top" | uniq -c | awk '{ print $1 }')" = 2
	sed -Ei 's/([0-9a-f]+:){30,}//' "$WORK/top"
	expect "the widest line" "$(widest top)" -le 80
	expect_match "flows" "$(output top)" "^ +unanswered +xdp +[0-9]+s +2.00k/0 +2.86M/0"
}
