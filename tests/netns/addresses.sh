# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Outbound flows: which addresses and ports a host gets, and what is not translated.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

quick fixed_address
variants fixed_address native-ctflush tc-open
test_fixed_address() {
	route_block
	load --outside-address "$X1"
	talk_all C1 "$S1" "$X1"
	open_streams
	ask R udp "$S1"
	expect_match "the router's own flow" "$ANSWER" " $W:"
}

test_second_address_of_the_wan() {
	configure R "address add $X1/24 dev wan0"
	load --outside-address "$X1"
	talk_all C1 "$S1" "$X1"
}

# With 64 hosts, one of the four addresses goes unused once in 25 million runs.
test_pool_keeps_a_host_on_one_address() {
	local host
	route_block
	configure R "route add 192.168.3.0/24 via $C2"
	load --outside-address "$BLOCK"
	talk C1 udp "$S1"
	expect_match "C1" "$ANSWER" ' 203.0.113.(8|9|10|11):'
	host=${ANSWER#* }
	talk_all C1 "$S2" "${host%:*}"

	count pooled G "ip saddr $BLOCK ip daddr $VOID"
	for host in 192.168.3.{1..64}; do
		on C2 "$TOOLS/flood" udp "$host" 5000-5003 "$VOID" 7-8 >/dev/null
	done
	expect_count pooled 512
	expect "addresses to a host" "$(query flows \
		'group_by(.inside.address) | map(map(.outside.address) | unique | length) | max')" -eq 1
	expect "addresses in use" "$(query flows 'map(.outside.address) | unique | length')" -eq 4
}

# Fifteen ranges of sixteen, as MAP-E allots them.
allotted_ports() {
	local first ranges=()
	for ((first = 4096 + 160; first < 65536; first += 4096)); do
		ranges+=("$first-$((first + 15))")
	done
	(IFS=, && echo "${ranges[*]}")
}

variants allotted_ports native-stateful tc-open
test_allotted_ports() {
	local ports
	ports=$(allotted_ports)
	load --outside-ports "$ports"
	count strays G "meta l4proto { tcp, udp } th sport != { $ports }" \
		"icmp type echo-request icmp id != { $ports }"
	talk_all C1 "$S1" "$W"
	talk C1 tcp "$S1" sport=4256
	expect "a port that is allotted" "$PORT" -eq 4256
	talk C1 tcp "$S1" sport=500

	# C1 holds one UDP port. C2 gets all the other 239, and is then refused.
	count admitted G "ip daddr $VOID"
	frame C2 "dst=$VOID" sport=10000 flows=300 gap=100
	expect_count admitted 239
	wait_for "the refusals" yields -eq 61 outcome no_port
	expect "ports in use" "$(query flows \
		'map(select(.protocol == "udp").outside.port) | unique | length')" -eq 240

	# A host that has a port takes it to any server.
	talk C2 udp "$S2" sport=10000
	expect_count strays 0
}

variants nat_from native-open tc-open
test_nat_from() {
	allow_leaks
	route_lans_from_wan
	serve C1
	serve C3
	load --nat-from "${C1%.*}.0/24"
	count leaked G "ip saddr ${C1%.*}.0/24"
	talk_all C1 "$S1" "$W"
	talk_all C3 "$S1" "$C3"
	reaches S1 tcp "$C3" 7 C3
	count inbound C1 "ip saddr $S2"
	unanswered S2 udp "$C1"
	expect_count inbound 0
	expect_count leaked 0
}

variants nat_from_private native-stateful
test_nat_from_private() {
	route_block
	configure R "route add $X1 via $C3"
	configure C3 "address add $X1/32 dev eth0" "route add $S2 via $R_LAN1 src $X1"
	serve C3
	load --nat-from private
	seen_from C3 "$S1" "$W"
	talk_all C3 "$S2" "$X1"

	# Whether it can be reached is left to the firewall.
	unanswered S2 tcp "$X1"
	permit forward "ip daddr $X1"
	reaches S2 tcp "$X1" 7 C3
}

variants no_nat_to native-open tc-open
test_no_nat_to() {
	allow_leaks
	route_lans_from_wan
	serve C1
	load --no-nat-to "${S2%.*}.0/24"
	count leaked G "ip saddr $C1 ip daddr != $S2"
	talk_all C1 "$S1" "$W"
	talk_all C1 "$S2" "$C1"
	reaches S2 tcp "$C1" 7 C1
	count inbound C1 "ip saddr $S1"
	unanswered S1 udp "$C1"
	expect_count inbound 0
	expect_count leaked 0
}
