# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Flows, links and settings change for SOAK_SECONDS, and nothing may be left behind.
# The default is 8, and a case's time limit allows at most 120:
#
#   sudo SOAK_SECONDS=100 tests/netns/run soak

readonly FLOW_MAPS=(hot ports moved permits hosts)
readonly BRIEF=(--udp-timeout 1 --icmp-timeout 1 --tcp-timeout 10
	--tcp-transitory-timeout 1 --filtering address)
# What the allocator may keep, in KB.
readonly SLACK=256

# Other cases have programs and maps of the same names. These are the ones that
# count into this instance's counters, which no load replaces.
own_programs() {
	bpftool -j prog show | jq -c "map(select(.map_ids // [] | index($COUNTERS)))"
}

# map_id NAME, among those of the egress program.
map_id() {
	local program id
	program=$(query status '.programs[] | select(.name == "xnat_egress").id')
	for id in $(bpftool -j prog show id "$program" | jq '.map_ids[]'); do
		echo "map show id $id"
	done | bpftool -j batch file - | jq ".[].output | select(.name == \"xnat_$1\").id"
}

# Of a hash, or in the chains of an array of buckets.
entries() {
	bpftool -j map dump id "$(map_id "$1")" |
		jq 'map(.formatted.value | (objects | .length) // 1) | add // 0'
}

footprint() {
	local map
	echo "flows $(query status .flows.used)"
	for map in "${FLOW_MAPS[@]}"; do
		echo "$map $(entries "$map")"
	done
	own_programs | jq -r '"programs \(length)", "maps \(map(.map_ids[]) | unique | length)"'
	find "/proc/${PIDS[service]}/fd" -type l -printf '%l\n' | tr -d 0-9 | sort | uniq -c
}

expect_footprint() {
	expect_same "the footprint" "$1" "$(footprint)"
}

# The monitor loads the control program for its first sweep.
await_sweep() {
	wait_for "the monitor's sweep" yields = 4 program_descriptors
}

program_descriptors() {
	find "/proc/${PIDS[service]}/fd" -lname '*bpf-prog' | wc -l
}

# Made-up hosts send from the same ports, so most are moved.
churn_flows() {
	local host
	for host in 0 1 2 3; do
		frame C1 "src=192.168.1.$((20 + (ROUND * 4 + host) % 200))" \
			"dst=$VOID" "sport=$((10000 + ROUND % 8 * 50))" flows=100
	done
	frame C3 proto=icmp flows=20
	frame C3 proto=tcp flags=S "dst=$VOID" flows=20
	ask C2 tcp "$S1" flows=10
	ROUND=$((ROUND + 1))
}

flap() {
	configure G "link set isp down" "link set isp up"
	configure R "link add spare type veth peer spare-peer" "link delete spare"
	wait_for "the links" links_are_up R G
}

churn_settings() {
	load "${BRIEF[@]}" --max-flows "$((2048 + ROUND % 2 * 1024))"
	succeeds xnat forward add "udp:8080=$C1:9"
	frame G dport=8080 sport=20000 flows=20
	succeeds xnat forward del udp:8080
	TABLES+=("$(map_id flows)")
}

expect_gone() {
	exits 255 bpftool map show id "$1"
}

test_churn() {
	local span=${SOAK_SECONDS-8} ROUND=0 TABLES=() before memory map end
	need bpftool
	# Memory that AddressSanitizer holds back would look like a leak.
	ASAN_OPTIONS+=:quarantine_size_mb=0:thread_local_quarantine_size_kb=0
	run_xnat service "$XNAT" --mode "$MODE" "${BRIEF[@]}" --max-flows 2048 "${INTERFACES[@]}"
	COUNTERS=$(map_id counters)
	churn_flows
	for map in "${FLOW_MAPS[@]}"; do
		retry expect_in_use "$map"
	done
	flap
	await_sweep
	wait_for "the flows to expire" yields = 0 query status .flows.used
	before=$(footprint) memory=$(anonymous_memory "${PIDS[service]}")

	# Each load re-executes the monitor, which would hide a leak, so the second
	# half has no loads.
	for ((end = SECONDS + span / 2; SECONDS < end; )); do
		churn_flows
		churn_settings
		flap
	done
	load "${BRIEF[@]}" --max-flows 2048 --max-flows-per-host 1000
	for ((end = SECONDS + span / 2; SECONDS < end; )); do
		churn_flows
		flap
	done

	await_sweep
	retry expect_footprint "$before"
	expect_match "the footprint" "$before" '^hot 0$'
	expect "the monitor's KB" "$(anonymous_memory "${PIDS[service]}")" -le "$((memory + memory / 8 + SLACK))"
	for map in "${TABLES[@]}"; do
		[[ $map == "$(map_id flows)" ]] || retry expect_gone "$map"
	done
	signal service TERM
	finish service
}

expect_in_use() {
	frame C2 "dst=$VOID" sport=10000
	frame C1 "dst=$VOID" sport=10000
	expect "entries in $1" "$(entries "$1")" -gt 0
}
