# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Fragments, in any order: RFC 4787 10 and 11. A datagram here has 4,000 bytes
# of payload, which makes three pieces.

# In order, reversed, with the first in the middle, and with duplicates.
readonly ORDERS=(012 210 102 0112 22001)
readonly SINK=9
# Each datagram has an IP id of its own, and a text made from that.
SERIAL=100

# sink HOST PORT: prints the datagrams that it gets, end to end.
sink() {
	need socat
	spawn "sink-$1" "$1" socat -u "UDP-RECV:$2" -
	await_listener "$1" "$2"
}

# expect_payloads HOST FILL...: its sink got these and no more since last asked.
expect_payloads() {
	local fill text wanted=
	for fill in "${@:2}"; do
		printf -v text '%4000s' ''
		text=${text// /$fill}
		wanted+=${text:0:4000}
	done
	wait_for "datagrams ${*:2} at $1" \
		yields -ge "${#wanted}" stat -c %s "$WORK/sink-$1"
	[[ $(output "sink-$1") == "$wanted" ]] || fail "datagrams ${*:2} changed"
	: >"$WORK/sink-$1"
}

# A datagram that is reassembled, and then waits for ARP, does not offload its flow.
resolve_neighbours() {
	local host
	for host in "$C1" "$C2" "$G"; do
		succeeds on R ping -nq -c 1 -W "$PATIENCE" "$host"
	done
}

# udp_passes SENDER RECEIVER ORDER [ARGUMENT...]
udp_passes() {
	frame "$1" size=4000 "id=$((++SERIAL))" "fill=$SERIAL" "pieces=$3" "${@:4}"
	expect_payloads "$2" "$SERIAL"
}

# icmp_passes SENDER RECEIVER ORDER TYPE [ARGUMENT...]: the receiver counts a
# message by its type only if it is whole and its checksum holds.
icmp_passes() {
	local before counter=IcmpMsgInType$4
	before=$(kernel_count "$2" "$counter")
	frame "$1" proto=icmp size=4000 "id=$((++SERIAL))" "fill=$SERIAL" \
		"pieces=$3" "type=$4" "${@:5}"
	wait_for "ICMP type $4 as $3 at $2" \
		yields -gt "$before" kernel_count "$2" "$counter"
}

# udp_exchange ORDER REMOTE-PORT: out from C1's port 4000, and back.
udp_exchange() {
	udp_passes C1 S1 "$1" "dport=$2"
	udp_passes G C1 "$1" "sport=$2" "dport=$(outside_port udp C1 4000)"
}

# icmp_exchange ORDER IDENTIFIER
icmp_exchange() {
	icmp_passes C1 S1 "$1" 8 "sport=$2"
	icmp_passes G C1 "$1" 0 "sport=$(outside_port icmp C1 "$2")"
}

# in_every_order EXCHANGE ARGUMENT: tries each order as a flow's first packets,
# which the kernel forwards, and again once the flow is offloaded.
in_every_order() {
	local order
	for order in "${ORDERS[@]}"; do
		succeeds xnat flush --host "$C1"
		start_measuring
		"$1" "$order" "$2"
		measure
		expect "a new flow's packets by the kernel" "$FORWARDED" -ge 2
	done
	flush_conntrack
	start_measuring
	for order in "${ORDERS[@]}"; do
		"$1" "$order" "$2"
	done
	expect_by_tc "$((6 * ${#ORDERS[@]}))"
}

variants udp "$EACH_RULESET"
test_udp() {
	sink S1 "$SINK"
	sink C1 4000
	load
	occupy C2 4000
	in_every_order udp_exchange "$SINK"
}

variants ping "$EACH_RULESET"
test_ping() {
	load
	pings C2 "$S1" -e 77
	start_measuring
	pings C1 "$S1" -s 4000
	measure
	expect "fragments by TC" "$BY_TC" -ge "$((6 * (ROUNDS - OPENING)))"
	tune S1 ipv4.icmp_echo_ignore_all=1
	in_every_order icmp_exchange 77
}

# interleave PIECE...: C1 and C2 take turns, with one IP id.
interleave() {
	local piece host id=$((++SERIAL))
	for piece; do
		for host in C1 C2; do
			frame "$host" size=4000 "dport=$SINK" "id=$id" "fill=$host" \
				"pieces=$piece"
		done
	done
	expect_payloads S1 C1 C2
}

variants two_hosts_with_one_id "$EACH_RULESET"
test_two_hosts_with_one_id() {
	local host
	local -A port
	sink S1 "$SINK"
	sink C1 4000
	sink C2 4000
	load
	resolve_neighbours
	interleave 0 1 2
	interleave 2 1 0
	# When the server reuses an id, the fragments belong to the new datagram.
	for host in C1 C2; do
		port[$host]=$(outside_port udp "$host" 4000)
		udp_passes G "$host" 012 "sport=$SINK" "dport=${port[$host]}" id=7
	done
	flush_conntrack
	start_measuring
	interleave 0 1 2
	interleave 2 1 0
	expect_by_tc 12
}

quick two_servers_with_one_id
variants two_servers_with_one_id native-ctflush generic-open
test_two_servers_with_one_id() {
	local piece
	load
	talk C1 udp "$S1" sport=4000
	talk C2 udp "$S2" sport=4001
	sink C1 4000
	sink C2 4001
	flush_conntrack
	start_measuring
	for piece in 2 0 1; do
		frame G size=4000 "pieces=$piece" fill=S1
		frame G size=4000 "pieces=$piece" fill=S2 "src=$S2" dport=4001
	done
	expect_payloads C1 S1
	expect_payloads C2 S2
	expect_by_tc 6
}

variants hairpin native-ctflush generic-open
test_hairpin() {
	local order
	permit_marked
	sink C1 4000
	sink C2 "$SINK"
	load --forward "udp:9000=$C2:$SINK"
	for order in 210 "${ORDERS[@]}"; do
		start_measuring
		udp_passes C1 C2 "$order" "dst=$W" dport=9000
		udp_passes C2 C1 "$order" "dst=$W" "sport=$SINK" dport=4000
		flush_conntrack
	done
	expect_by_tc 6
}

# The WAN has PPPoE's MTU. Without DF, R must fragment whole packets, and split
# fragments further.
variants smaller_wan "$EACH_RULESET"
test_smaller_wan() {
	local order
	configure R "link set wan0 mtu 1492"
	configure G "link set isp mtu 1492"
	sink S1 "$SINK"
	load
	count whole S1 "ip saddr $W ip frag-off 0x2000 udp dport 7"
	talk_with_ctflush C1 udp "$S1" sport=4000
	frame C1 size=1472
	expect_count whole 1
	pings C1 "$S1" -M dont -s 1472
	pings C1 "$S1" -M dont -s 4000

	udp_passes C1 S1 012 "dport=$SINK"
	frame G "sport=$SINK"
	drain
	expect_match "C1's flows" "$(flow udp 4000 .carrier | sort -u)" '^(xdp|tc)$'
	for order in "${ORDERS[@]}"; do
		flush_conntrack
		udp_passes C1 S1 "$order" "dport=$SINK"
	done
	talk C1 udp "$S1" sport=4000
}

# flood COUNT [ARGUMENT...]: sends datagrams that lack their first fragment, and
# others that have only that one, from the WAN and from C2.
flood() {
	local piece junk=(size=4000 id=10000 ids=50000 "rounds=$1" "${@:2}")
	for piece in 0 1; do
		frame G "src=$VOID" dport=6000 "pieces=$piece" "${junk[@]}"
		frame C2 "dst=$VOID" sport=6000 "pieces=$piece" "${junk[@]}"
	done
}

variants flood "$EACH_RULESET"
test_flood() {
	local flooder
	sink S1 "$SINK"
	sink C1 4000
	load
	resolve_neighbours
	udp_exchange 012 "$SINK"
	stream tcp C1 tcp "$S1"
	flood 20000
	flood 600 gap=1000 &
	flooder=$!
	udp_exchange 012 "$SINK"
	ask C3 tcp "$S1"
	moving "$ROUNDS" tcp
	udp_exchange 012 "$SINK"
	wait "$flooder"
	drain
	flowing tcp
	stop tcp
	expect "flows" "$(query status .flows.used)" -le 10
	start_measuring
	udp_exchange 210 "$SINK"
	expect_by_tc 6
}

variants offloaded_packets_are_fragmented native-ctflush
test_offloaded_packets_are_fragmented() {
	configure R "link set lan0 mtu 1300"
	load
	stream udp C1 udp "$S1" sport=4000
	signal udp STOP
	start_measuring
	frame G size=1472 rounds=3
	wait_for "the datagrams" yields -eq 3 kernel_count C1 IpReasmOKs
	expect_by_tc 3

	stream tcp C1 tcp "$S1" sport=4001
	signal tcp STOP
	start_measuring
	frame G proto=tcp dport=4001 size=1460 rounds=3
	wait_for "the segments" yields -eq 6 kernel_count C1 IpReasmOKs
	expect_by_tc 3
}
