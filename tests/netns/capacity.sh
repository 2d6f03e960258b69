# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Live flows are never evicted, and finished ones never block a new one.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

expect_no_refusal() {
	expect "refusals" "$(query stats '.outcomes | .no_port.packets + .table_full.packets')" -eq 0
}

quick closed_connections_share_64_ports
variants closed_connections_share_64_ports native-stateful tc-open
test_closed_connections_share_64_ports() {
	load --outside-ports 2000-2063
	ask C1 tcp "$S1" sport=10000 flows=200
	expect "ports that were used" "$(wc -l <<<"$ANSWER")" -eq 64
	expect_no_refusal
}

variants one_way_stream_keeps_its_port native-open tc-open
test_one_way_stream_keeps_its_port() {
	load --outside-ports 4000
	spawn_frames one-way C1 "dst=$VOID" sport=4000 rounds=100000 gap=20000
	elapse 4
	unanswered C2 udp "$S1"
	expect "refusals" "$(outcome no_port)" -ge 1
	stop one-way
	elapse 4
	ask C2 udp "$S1"
}

# dns_without_end OPTION...: 40 hosts behind C1 send more queries than there are ports.
dns_without_end() {
	local host
	serve S1 53
	on R ip route add 10.9.0.0/24 via "$C1"
	load "$@"
	count queries G "ip saddr $W udp dport 53"
	count answers C1 "udp sport 53"
	for host in {1..40}; do
		frame C1 "src=10.9.0.$host" "sport=$((1024 + 1500 * host))" dport=53 flows=2000 gap=100
	done
	expect_count queries 80000
	expect "answers" "$(counted answers)" -gt 66000
	expect_no_refusal
}

variants dns_outlasts_the_ports native-open
test_dns_outlasts_the_ports() {
	dns_without_end --max-flows 262144
}

variants dns_outlasts_the_table native-open
test_dns_outlasts_the_table() {
	dns_without_end --max-flows 16384 --trust 10.9.0.0/24
	expect "flows" "$(query status .flows.used)" -eq 16384
}

variants unanswered_syns_block_no_one native-open
test_unanswered_syns_block_no_one() {
	load --max-flows 262144
	succeeds on C1 "$TOOLS/flood" syn "$C1" 1024-61023 "$VOID" 1-2
	expect "C1's flows" "$(query status .flows.used)" -ge 100000
	ask C2 tcp "$S1" sport=10000 flows=1500
	ask C3 tcp "$S1" sport=10000 flows=1500
	expect_no_refusal
}

variants a_popular_host_leaves_others_their_part native-open
test_a_popular_host_leaves_others_their_part() {
	serve C1 6881
	load --max-flows 16384 --forward "udp:6881=$C1"
	frame G sport=10000 dport=6881 flows=15000 gap=100
	frame C1 sport=20000 flows=5000 gap=100
	drain
	expect "C1's flows" "$(query flows length)" -ge 12000
	ask C2 udp "$S1" sport=30000 flows=4000
	expect_no_refusal
}

variants a_nearly_full_table_drops_no_syn native-stateful tc-open
test_a_nearly_full_table_drops_no_syn() {
	load --max-flows 2000
	ask C1 udp "$S1" sport=10000 flows=980
	ask C2 udp "$S1" sport=20000 flows=980
	ask C3 tcp "$S1" sport=10000 flows=3000
	expect "packets dropped" "$(query stats .dropped.packets)" -eq 0
	expect "idle flows" "$(query flows 'map(select(.protocol == "udp")) | length')" -eq 1960
}

# fill_with_dns HOST: leaves the table full of exchanges that have finished.
fill_with_dns() {
	ask "$1" udp "$S1" dport=53 sport=20000 flows=300
	expect "flows" "$(query status '.flows | .used - .max')" -eq 0
}

variants finished_flows_block_no_restore_or_resize native-open
test_finished_flows_block_no_restore_or_resize() {
	serve S1 53
	load --max-flows 200
	ask C1 udp "$S1" sport=20000 flows=100
	fill_with_dns C2
	succeeds xnat save "$WORK/flows"
	load --max-flows 120
	expect "active flows, resized" "$(query status .flows.active)" -eq 100
	succeeds xnat flush
	fill_with_dns C3
	succeeds xnat restore "$WORK/flows"
	expect "active flows, restored" "$(query status .flows.active)" -eq 100
}
