# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Which outside port a host is given, and who may send to it: RFC 4787 4 and 5.

# This order of flows exposes a NAT that only avoids clashes of whole tuples: C1's
# first flow would keep its port, and its second could not.
variants one_port_after_a_collision "$EACH_RULESET"
test_one_port_after_a_collision() {
	local protocol first
	serve S2 8
	load
	for protocol in udp tcp; do
		talk C2 "$protocol" "$S2" sport=42000
		talk C1 "$protocol" "$S1" sport=42000
		first=$PORT
		expect "C1's $protocol port" "$first" -ne 42000
		flush_conntrack
		talk C1 "$protocol" "$S2" sport=42000
		expect "C1's port at S2" "$PORT" -eq "$first"
		succeeds xnat flush --host "$C2"
		talk C1 "$protocol" "$S2" sport=42000 dport=8
		expect "C1's port once 42000 is free" "$PORT" -eq "$first"
	done
}

# open_served_port FILTERING: C1 has talked to S1's port 7 from 4000, and serves there.
open_served_port() {
	load --filtering "$1"
	occupy C2 4000
	open_port C1 4000
	serve C1 4000
}

# expect_admitted SERVER: the server reaches C1's port from a port that C1 has never
# sent to.
expect_admitted() {
	local protocol
	for protocol in udp tcp; do
		talk_with_ctflush "$1" "$protocol" "$W" sport=9000 "dport=${MAPPED[$protocol-4000]}"
		expect "$1 by $protocol" "$ANSWER" = "C1 ${!1}:9000"
	done
}

# expect_blocked SERVER
expect_blocked() {
	local protocol
	count "unsolicited$1" C1 "ip saddr ${!1} th sport 9001"
	for protocol in udp tcp; do
		frame G "proto=$protocol" flags=S "src=${!1}" sport=9001 rounds=3 \
			"dport=${MAPPED[$protocol-4000]}"
	done
	drain
	expect_count "unsolicited$1" 0
}

variants address_and_port "$EACH_FIREWALL"
test_address_and_port() {
	permit_marked
	open_served_port address-port
	expect_blocked S1
	expect_blocked S2
	talk C1 udp "$S1" sport=4000
}

quick address
variants address "$EACH_RULESET"
test_address() {
	permit_marked
	open_served_port address
	expect_blocked S2
	expect_admitted S1
	# The inbound flow must not have opened the port to other hosts.
	expect_blocked S2
}

variants endpoint "$EACH_RULESET"
test_endpoint() {
	permit_marked
	open_served_port endpoint
	expect_admitted S1
	expect_admitted S2
}

variants firewall_still_decides native-stateful
test_firewall_still_decides() {
	open_served_port endpoint
	expect_blocked S2
	permit_marked
	expect_admitted S2
}

# RFC 7857 6.
test_open_port_admits_one_protocol() {
	load --filtering endpoint
	talk C1 udp "$S1" sport=4000
	talk C1 tcp "$S1" sport=4001
	count right C1 "ip saddr $VOID udp dport 4000" "ip saddr $VOID tcp dport 4001"
	count wrong C1 "ip saddr $VOID tcp dport 4000" "ip saddr $VOID udp dport 4001"
	frame G "src=$VOID" sport=9000 proto=udp dport=4000
	frame G "src=$VOID" sport=9001 proto=udp dport=4001
	frame G "src=$VOID" sport=9000 proto=tcp flags=S dport=4000
	frame G "src=$VOID" sport=9001 proto=tcp flags=S dport=4001
	drain
	expect_count right 2
	expect_count wrong 0
}

# RFC 7857 section 7. Otherwise any remote host could keep a port open for ever.
test_refused_packets_do_not_keep_a_port_open() {
	forbid R forward "ip saddr $VOID"
	load --filtering endpoint --udp-timeout 2
	count unsolicited C1 "ip saddr $S2"
	talk C1 udp "$S1" sport=4000
	frame G "src=$VOID" rounds=160 gap=250000 &
	wait_for "the mapping to end" yields -eq 0 query status .flows.used
	frame G "src=$S2"
	drain
	expect_count unsolicited 0
	frame C1
	frame G "src=$S2"
	expect_count unsolicited 1
}

# RFC 5780's tests need a server with two addresses.
start_stun_server() {
	local other=${S1%.*}.11
	need turnserver turnutils_natdiscovery
	configure S1 "address add $other/24 dev eth0"
	spawn turnserver S1 turnserver -n --stun-only --no-auth --no-cli \
		--no-tcp --no-tls --no-dtls --relay-threads 0 \
		--listening-ip "$S1" --listening-ip "$other" \
		--log-file stdout --pidfile "$WORK/turn.pid" --db "$WORK/turn.db"
	wait_for "turnserver's four sockets" yields -ge 4 stun_sockets
}

stun_sockets() {
	on S1 ss -Hlnu "sport = :3478 or sport = :3479" |
		awk '{ print $4 }' | sort -u | wc -l
}

# discovers OPTION REGEX: the program exits 0 whatever it finds.
discovers() {
	succeeds on C1 turnutils_natdiscovery "$1" "$S1"
	expect_match "natdiscovery $1" "$OUT" "$2"
	expect_match "natdiscovery $1" "$OUT" "reflexive addr: $W:"
}

# discover FILTERING ITS-NAME-IN-THE-RFC
discover() {
	start_stun_server
	permit_marked
	load --filtering "$1"
	start_measuring
	discovers -m "^NAT with Endpoint Independent Mapping"
	discovers -f "^NAT with $2 Filtering"
	discovers -H "^Received a request \(maybe a successful hairpinning\)"
	measure
	# Each of its flows is too short to be offloaded.
	expect "packets translated" "$BY_KERNEL" -ge 8
}

variants natdiscovery_address_and_port "$EACH_FIREWALL"
test_natdiscovery_address_and_port() {
	discover address-port "Address and Port Dependent"
}

variants natdiscovery_address "$EACH_FIREWALL"
test_natdiscovery_address() {
	discover address "Address Dependent"
}

variants natdiscovery_endpoint "$EACH_FIREWALL"
test_natdiscovery_endpoint() {
	discover endpoint "Endpoint Independent"
}
