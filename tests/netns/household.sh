# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The files in docs/examples do what their comments say. C1 is the web server,
# C2 the tablet and C3 a guest.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly EXAMPLE=$LIB/../../../docs/examples/household

load_example() {
	succeeds on R nft -f "$EXAMPLE.nft"
	succeeds xnat load -c "$EXAMPLE.conf"
}

test_stateful_firewall() {
	serve R 22
	load_example
	talk_all C1 "$S1" "$W"
	open_streams
	on R conntrack -F 2>/dev/null
	rules R <"$EXAMPLE.nft"
	flowing udp tcp

	ask C1 tcp "$R_LAN0" dport=22
	ask R tcp "$S1"
	pings S1 "$W"
	unanswered S1 tcp "$W" dport=22
	expect "packets denied" "$(outcome denied)" -ge 1
	succeeds xnat unload
	unanswered S1 tcp "$W" dport=22
}

test_guests_are_isolated() {
	serve C1 80
	serve R 22
	load_example
	talk_all C3 "$S1" "$W"
	count inbound C1 "ip saddr != $R_LAN0"
	unanswered C3 tcp "$C1" dport=80
	unanswered C3 udp "$C1" dport=80
	unanswered C3 tcp "$W" dport=8080
	unanswered C3 tcp "$R_LAN1" dport=22
	expect_count inbound 0
}

quick forward_works_from_both_sides
test_forward_works_from_both_sides() {
	serve C1 80
	load_example
	reaches S1 tcp "$W" 8080 C1
	talk C1 tcp "$W" dport=8080
	expect "the server, to itself" "${ANSWER%:*}" = "C1 $W"
	start_measuring
	ask C2 tcp "$W" dport=8080 "rounds=$ROUNDS"
	expect "the tablet" "${ANSWER%:*}" = "C1 $W"
	expect_in_kernel "$((2 * ROUNDS))"
}

test_dns_is_redirected() {
	local host protocol
	serve R 53
	serve S1 53
	load_example
	start_measuring
	for host in C1 C3; do
		for protocol in udp tcp; do
			ask "$host" "$protocol" "$S1" dport=53 "rounds=$ROUNDS"
			expect "$host by $protocol" "${ANSWER%:*}" = "R ${!host}"
		done
	done
	expect_in_kernel 0
}

quota_used() {
	on R nft -j list quota inet household tablet | jq '.nftables[].quota.used // empty'
}

test_quota() {
	load_example
	copy_file C1 S1
	expect "bytes charged for another host" "$(quota_used)" -eq 0
	start_measuring
	copy_file C2 S1
	expect_in_kernel 100
	expect "bytes charged" "$(quota_used)" -ge "$((16 << 20))"

	# Stands in for the rest of the two gigabytes.
	stream tablet C2 tcp "$S1"
	stream other C1 tcp "$S1"
	rules R <<<"add quota inet household tablet { over 16 mbytes }"
	stalled tablet
	stop tablet
	still_flowing other
	succeeds on R nft reset quota inet household tablet
	ask C2 tcp "$S1"
}
