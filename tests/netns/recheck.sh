# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A change to the firewall reaches the flows that are offloaded.

open_two_hosts() {
	stream udp1 C1 udp "$S1"
	stream tcp1 C1 tcp "$S1"
	stream udp2 C2 udp "$S1" wait=3000
	stream tcp2 C2 tcp "$S1"
	flowing udp1 tcp1 udp2 tcp2
}

expect_only_c2_goes_on() {
	retry stalled udp1 tcp1
	stop udp1 tcp1
	retry flowing udp2 tcp2
	expect "C2's lost packets" "$(grep -c lost "$WORK/udp2" || true)" -eq 0
	expect "C2's retransmissions" "$(kernel_count C2 TcpRetransSegs)" -eq 0
}

entries_of() {
	on R conntrack -L -s "$1" 2>/dev/null | wc -l
}

quick ban
variants ban native-ctflush tc-stateful generic-open
test_ban() {
	load
	open_two_hosts
	forbid R forward "ip saddr $C1"
	expect_only_c2_goes_on
	wait_for "conntrack to be rid of C2" yields -eq 0 entries_of "$C2"
}

variants ban_is_lifted native-ctflush
test_ban_is_lifted() {
	load
	open_streams
	forbid R forward "ip daddr $C1"
	retry stalled udp tcp
	expect "the carrier" "$(flow udp 4000 .carrier)" = kernel
	rules R <<<"delete table inet forbidden"
	retry flowing udp tcp
}

variants iptables native-ctflush
test_iptables() {
	need iptables-nft
	load
	open_two_hosts
	on R iptables-nft -I FORWARD -s "$C1" -j DROP
	expect_only_c2_goes_on
}

# As with masquerade, a rule after `ct state established accept` stops only new flows.
variants established_flows_stay_accepted native-ctflush
test_established_flows_stay_accepted() {
	load
	open_streams
	start_measuring
	rules R <<-EOF
		flush chain inet filter forward
		add rule inet filter forward ct state established accept
	EOF
	wait_for "the kernel to see them" yields -ge 4 measured_by_kernel
	retry flowing udp tcp
	unanswered C1 udp "$S1"
}

variants closed_connection_is_not_reopened native-stateful
test_closed_connection_is_not_reopened() {
	load
	talk C1 tcp "$S1" sport=4000
	rules R <<-EOF
		flush chain inet filter forward
		add rule inet filter forward ct state established accept
	EOF
	wait_for "conntrack to be rid of it" yields -eq 0 entries_of "$C1"
	unanswered C1 tcp "$S1" sport=4000
}

measured_by_kernel() {
	measure
	echo "$BY_KERNEL"
}

variants idle_flow_sends_nothing_past_a_ban native-ctflush
test_idle_flow_sends_nothing_past_a_ban() {
	load
	stream other C2 udp "$S1"
	stream idle C1 tcp "$S1"
	signal idle STOP
	elapse 2.5
	forbid R forward "ip daddr $S1"
	retry stalled other
	count escaped G "ip protocol tcp"
	signal idle CONT
	stalled idle
	expect_count escaped 0
}

# The packets of a stream go through the kernel only if a change concerns its addresses.
variants sets native-ctflush
test_sets() {
	rules R <<-EOF
		table inet bans {
			set hosts { type ipv4_addr; }
			set prefixes { type ipv4_addr; flags interval; }
			set ports { type inet_service; }
			chain forward {
				type filter hook forward priority filter - 1
				ip saddr @hosts drop
				ip daddr @prefixes drop
				udp sport @ports drop
			}
		}
	EOF
	load
	open_two_hosts
	stream far C3 udp "$S2"
	stream port C3 udp "$S1" sport=4000
	start_measuring
	rules R <<<"add element inet bans hosts { 192.168.1.99 }"
	rules R <<<"add element inet bans prefixes { 10.0.0.0/8, 198.51.100.64/26 }"
	moving "$((3 * ROUNDS))" udp2
	expect_offloaded "$ROUNDS"
	rules R <<<"add element inet bans prefixes { ${S2%.*}.0/24 }"
	retry stalled far
	rules R <<<"add element inet bans ports { 4000 }"
	retry stalled port
	stop far port
	rules R <<<"add element inet bans hosts { $C1 }"
	expect_only_c2_goes_on
}

variants on_demand native-ctflush
test_on_demand() {
	load --no-recheck
	open_two_hosts
	forbid R forward "ip daddr $S1"
	elapse 1
	flowing udp1 tcp1 udp2 tcp2
	kill_monitor
	succeeds xnat recheck --host "$C1"
	expect "recheck" "$OUT" = "rechecked 2 flows"
	expect_only_c2_goes_on
}

variants change_while_the_monitor_is_dead native-ctflush
test_change_while_the_monitor_is_dead() {
	load
	open_two_hosts
	kill_monitor
	forbid R forward "ip saddr $C1"
	load
	expect_only_c2_goes_on
}

variants one_way_stream native-ctflush
test_one_way_stream() {
	load
	talk C1 udp "$S1" sport=4000
	forbid S1 input "udp dport 7"
	start_measuring
	forbid R forward "ip saddr $C2"
	frame C1 rounds=200 gap=5000
	expect_offloaded 190 3
	expect "packets by the kernel" "$BY_KERNEL" -ge 1
}

# The mark is set on the first packet only, and no packet carries it.
variants ct_mark_is_kept native-stateful
test_ct_mark_is_kept() {
	rules R <<-EOF
		table inet marks {
			chain forward {
				type filter hook forward priority mangle
				ct state new ip saddr $C1 ct mark set 7
			}
		}
	EOF
	load
	open_two_hosts
	succeeds xnat recheck
	wait_for "conntrack to be rid of C2" yields -eq 0 entries_of "$C2"
	forbid R forward "ct mark 7"
	expect_only_c2_goes_on
}

variants rule_that_depends_on_the_time native-stateful
test_rule_that_depends_on_the_time() {
	local deadline=$((SECONDS + 70))
	forbid R forward "ip saddr $C1 meta time > $(($(date +%s) + 8))"
	load
	open_two_hosts
	until (stalled udp1) 2>/dev/null; do
		((SECONDS < deadline)) || fail "the rule never reached the flow"
		elapse 3
	done
	expect_only_c2_goes_on
}

# small_conntrack ENTRIES: the real limit is the machine's, so xnat is shown another.
small_conntrack() {
	echo "$1" >"$WORK/max"
	on R mount --bind "$WORK/max" /proc/sys/net/netfilter/nf_conntrack_max
}

variants flows_take_turns_in_a_small_conntrack native-ctflush
test_flows_take_turns_in_a_small_conntrack() {
	local streams=(udp{1..6}) name
	small_conntrack 4
	load
	for name in "${streams[@]}"; do
		stream "$name" C1 udp "$S1"
	done
	on R nft add table inet first
	forbid R forward "ip saddr $C1"
	retry stalled "${streams[@]}"
	rules R <<<"delete table inet forbidden"
	retry flowing "${streams[@]}"
}

variants conntrack_is_full_of_others native-stateful
test_conntrack_is_full_of_others() {
	small_conntrack 16
	load
	stream udp C1 udp "$S1"
	frame C2 "dst=$VOID" flows=16
	forbid R forward "ip saddr $C1"
	retry stalled udp
}

# Conntrack refuses the second protocol, and has a tracker of its own for the first.
variants other_protocols native-ctflush
test_other_protocols() {
	rules R <<<"insert rule inet filter forward ip protocol 58 accept"
	serve_protocol 47 S1
	serve_protocol 58 S1
	load
	stream gre C2 47 "$S1"
	stream odd C2 58 "$S1"
	stream udp C1 udp "$S1"
	forbid R forward "ip saddr $C1"
	retry stalled udp
	stop udp
	retry flowing gre odd
}

variants marks_outlast_a_restart_of_the_firewall native-stateful
test_marks_outlast_a_restart_of_the_firewall() {
	local marks="table inet marks { chain forward { type filter hook forward priority mangle
		ct state new ct mark set 7; ct mark != 7 drop; }; }"
	rules R <<<"$marks"
	load
	stream udp C1 udp "$S1"
	rules R <<<"delete table inet marks"
	elapse 1
	rules R <<<"$marks"
	retry flowing udp
}
