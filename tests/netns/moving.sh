# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Moving from masquerade to xnat and back, with nothing cut.

# open_masqueraded: C1 gets other outside ports than its own, as C2 has those.
open_masqueraded() {
	tune R ipv4.ip_forward=1
	masquerade
	stream first-udp C2 udp "$S1" sport=4000
	stream first-tcp C2 tcp "$S1" sport=4001
	stream udp C1 udp "$S1" sport=4000
	stream tcp C1 tcp "$S1" sport=4001
}

expect_same_ports() {
	local name
	for name; do
		expect "ways that $name was seen" "$(seen_as "$name" | wc -l)" -eq 1
	done
}

quick in
variants in native-stateful tc-open
test_in() {
	open_masqueraded
	stream idle C3 tcp "$S1"
	signal idle STOP
	# Masquerade gives two hosts one port, toward different servers.
	stream shared C3 udp "$S2" sport=4000
	spawn ping C1 ping -i 0.05 -n "$S1"
	await_output ping "bytes from"
	load
	expect_match "load" "$OUT" "taken over from netfilter's NAT: 7$"
	retry flowing udp tcp first-udp first-tcp shared
	rules R <<<"delete table ip nat"
	retry flowing udp tcp first-udp first-tcp shared
	rules R <<<"flush ruleset"
	signal idle CONT
	retry flowing udp tcp first-udp first-tcp shared idle
	expect_same_ports udp tcp first-udp first-tcp shared idle
	expect "origins" "$(query flows '[.[].origin] | unique')" = '["outbound"]'
	expect "the ping" "$(query flows '.[] | select(.protocol == "icmp").carrier')" != kernel
	succeeds xnat save "$WORK/flows"
	expect_match "save" "$OUT" "saved 7 flows"
}

variants rule_stays_for_a_while native-stateful
test_rule_stays_for_a_while() {
	tune R ipv4.ip_forward=1
	masquerade
	load
	stream udp C1 udp "$S1"
	stream tcp C1 tcp "$S1"
	retry flowing udp tcp
	rules R <<<"delete table ip nat"
	retry flowing udp tcp
	expect_same_ports udp tcp
}

variants dnat_becomes_a_forward native-stateful
test_dnat_becomes_a_forward() {
	tune R ipv4.ip_forward=1
	dnat "iifname wan0 tcp dport 8080 dnat to $C1:7"
	permit forward "ct status dnat"
	serve C1
	stream in S1 tcp "$W" dport=8080
	load --forward "tcp:8080=$C1:7"
	rules R <<<"delete table ip nat"
	retry flowing in
	expect "the origin" "$(flow tcp 7 .origin)" = forward
}

variants out native-ctflush tc-stateful
test_out() {
	serve C2
	permit_marked
	load --forward "tcp:8080=$C2:7" --keep-in-kernel udp:4002
	occupy C2 4000
	stream udp C1 udp "$S1" sport=4000 wait=3000
	stream tcp C1 tcp "$S1" sport=4000
	stream kept C1 udp "$S1" sport=4002
	stream in S1 tcp "$W" dport=8080
	stream hairpin C3 tcp "$W" dport=8080
	stream routed C3 tcp "$C2"
	spawn ping C1 ping -i 0.05 -n "$S1"
	moving 3 kept
	masquerade
	moving 5 udp tcp kept in hairpin routed
	succeeds xnat unload
	expect_match "unload" "$OUT" "handed to netfilter's NAT: 7$"
	expect_match "unload" "$OUT" "IP forwarding stays on"
	expect "warnings" "$ERR" = ""
	moving "$ROUNDS" udp tcp kept in hairpin routed
	expect_same_ports udp tcp kept in hairpin routed
	expect "lost packets" "$(grep -c lost "$WORK/udp" || true)" -eq 0
}

# killed_at POINT ARGUMENT...: and then runs the command again.
killed_at() {
	succeeds ip netns exec R "$TOOLS/probe" kill-at "$1" "$XNAT" "${@:2}"
	succeeds xnat "${@:2}"
}

variants killed_midway native-stateful
test_killed_midway() {
	local point
	open_masqueraded
	stop first-udp first-tcp
	for point in 1 2; do
		killed_at "conntrack.$point" load "${INTERFACES[@]}"
		rules R <<<"delete table ip nat"
		retry flowing udp tcp
		masquerade
		moving 3 udp tcp
		killed_at "conntrack.$((point + 1))" unload
		moving 3 udp tcp
	done
	expect_same_ports udp tcp
}

# guide_commands HEADING: the indented lines under it, for this router.
guide_commands() {
	sed -n "/^#* $1\$/,/^#/s/^    //p" "$LIB/../../../docs/guide.md" |
		sed 's/eth0/lan0/g; s/eth1/wan0/g'
}

variants as_the_guide_says native-stateful
test_as_the_guide_says() {
	local script="xnat() { \"$XNAT\" \"\$@\"; };"
	open_masqueraded
	succeeds ip netns exec R bash -ec "$script $(guide_commands "Moving in")"
	expect_no_match "the ruleset" "$(on R nft list ruleset)" masquerade
	retry flowing udp tcp
	succeeds ip netns exec R bash -ec "$script $(guide_commands "Moving out")"
	exits 1 xnat status
	moving "$ROUNDS" udp tcp
	expect_same_ports udp tcp
}

variants out_before_masquerade_is_back native-stateful
test_out_before_masquerade_is_back() {
	load
	ask C1 udp "$S1" sport=4000 rounds=3
	succeeds xnat unload -j
	expect "unload" "$(jq -c '[.handed_over, .entries_removed, .forwarding]' <<<"$OUT")" = '[0,1,false]'
	masquerade
	tune R ipv4.ip_forward=1
	ask C1 udp "$S1" sport=4000
	expect "C1" "$ANSWER" = "S1 $W:4000"
}

variants restart_keeps_a_flow_in_the_kernel native-stateful
test_restart_keeps_a_flow_in_the_kernel() {
	load --keep-in-kernel "$C1"
	ask C1 udp "$S1" sport=4000 rounds=3
	succeeds xnat save "$WORK/flows"
	succeeds xnat unload
	load --keep-in-kernel "$C1"
	succeeds xnat restore "$WORK/flows"
	count first C1 "udp dport 4000"
	frame G
	expect_count first 1
}

test_unload_says_what_it_turns_off() {
	load
	succeeds xnat unload
	expect "unload" "$OUT" = "turned IP forwarding off, as it was before 'xnat load'"
}

# C1's port 3074 is mapped to the outside port 5000.
variants netfilters_own_nat native-stateful tc-stateful
test_netfilters_own_nat() {
	dnat "iifname wan0 meta l4proto { tcp, udp } th dport 5000 dnat to $C1:3074"
	permit forward "ct status dnat"
	serve C1 3074
	load
	watch_events events -j
	stream udp S1 udp "$W" dport=5000 sport=6000
	stream tcp S1 tcp "$W" dport=5000 sport=6000
	retry flowing udp tcp
	expect "the flow" "$(flow udp 3074 '[.origin, .outside.port]')" = '["netfilter",5000]'
	await_output events '"origin": *"netfilter"'
	expect "C1's bytes" "$(query hosts '.[0].sent.bytes')" -gt 0
	count mapped G "ip daddr $VOID udp sport 5000"
	frame C1 "dst=$VOID" sport=3074
	expect_count mapped 1

	# A ban reaches them, and so does the deletion of an entry.
	forbid R forward "ct status dnat meta l4proto tcp"
	retry stalled tcp
	rules R <<<"delete table inet forbidden"
	retry flowing udp tcp
	rules R <<<"flush chain ip nat prerouting"
	retry flowing udp tcp
	on R conntrack -D -p udp --dport 5000 &>/dev/null
	retry stalled udp
	succeeds xnat unload
	tune R ipv4.ip_forward=1
	moving "$ROUNDS" tcp
}

variants netfilters_rules_say_who_may_send native-stateful
test_netfilters_rules_say_who_may_send() {
	dnat "ip saddr $S1 udp dport 5000 dnat to $C1:7; ip saddr $S2 udp dport 5000 dnat to $C2:7"
	permit forward "ct status dnat"
	permit_marked
	serve C1
	serve C2
	load --filtering endpoint
	stream udp S1 udp "$W" dport=5000
	retry flowing udp
	ask S2 udp "$W" dport=5000
	expect_match "who answered S2" "$ANSWER" "^C2 "
}

variants last_nat_chain_goes native-stateful
test_last_nat_chain_goes() {
	tune R ipv4.ip_forward=1
	configure R "address add 203.0.113.9/24 dev wan0"
	rules R <<<"table ip nat { chain out { type nat hook postrouting priority srcnat
		oifname wan0 snat to 203.0.113.9; }; }"
	stream udp C1 udp "$S1" sport=4000
	load
	expect_match "load" "$OUT" "1 of them match no setting"
	rules R <<<"delete table ip nat"
	wait_for "a flow of xnat's own" yields = "S1 $W:4000" last_answer udp
}

variants wan_is_reached_by_a_policy_rule native-stateful
test_wan_is_reached_by_a_policy_rule() {
	configure R "route delete default" "route add default via $G table 100" \
		"rule add priority 10 table main" "rule add priority 20 from 192.168.0.0/16 table 100"
	open_masqueraded
	load
	rules R <<<"delete table ip nat"
	moving "$ROUNDS" udp tcp
	expect_same_ports udp tcp
	stop udp tcp first-udp first-tcp
	ask C1 udp "$S1" sport=4100 rounds=3
	succeeds xnat unload
	masquerade
	ask C1 udp "$S1" sport=4100
}

variants masquerade_chooses_a_flows_own_port native-stateful
test_masquerade_chooses_a_flows_own_port() {
	tune R ipv4.ip_forward=1
	load --keep-in-kernel "$C1"
	stream udp C1 udp "$S1" sport=4000
	masquerade
	on R conntrack -F 2>/dev/null
	moving "$ROUNDS" udp
	rules R <<<"delete table ip nat"
	moving "$ROUNDS" udp
	expect_same_ports udp
}

# As Docker's rule does.
variants restart_beside_a_rule_for_others native-stateful
test_restart_beside_a_rule_for_others() {
	rules R <<<"table ip nat { chain out { type nat hook postrouting priority srcnat
		ip saddr 172.17.0.0/16 masquerade; }; }"
	permit_marked
	serve C2
	load --forward "tcp:8080=$C2:7"
	stream in S1 tcp "$W" dport=8080
	succeeds xnat unload
	load
	stalled in
}
