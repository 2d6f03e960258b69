# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Links with no Ethernet header, and interfaces that xnat was not given.

# tunnel HOST ADDRESS PEER: a tun0 whose packets go to the peer in UDP.
tunnel() {
	need socat
	configure "$1" "tuntap add tun0 mode tun" "link set tun0 mtu 1400"
	address "$1" tun0 "$2"
	spawn "tunnel-$1" "$1" socat TUN,tun-name=tun0,iff-no-pi \
		"UDP-DATAGRAM:$3:5555,bind=:5555,rcvbuf=1000000"
	await_listener "$1" 5555
	wait_for "the tunnel" links_are_up "$1"
}

# expect_tc_offloads HOST SEEN-AS: small packets, bulk, fragments and errors.
expect_tc_offloads() {
	expect "tun0's carrier" "$(interface tun0 carrier)" = tc
	MODE=tc talk_all "$1" "$S1" "$2"
	start_measuring
	copy_file "$1" S1 2M
	MODE=tc expect_offloaded 200 "$OPENING"
	start_measuring
	pings "$1" "$S1" -s 4000 -M dont
	MODE=tc expect_offloaded "$((5 * ROUNDS))" "$((8 * OPENING))"

	stream udp "$1" udp "$S1" sport=4000
	stop serve-S1-7
	wait_for "an error at $1" yields -ge 1 kernel_count "$1" IcmpInDestUnreachs
	expect "errors offloaded" "$(outcome tc_icmp_error)" -ge 1
	stop udp
	exits 1 on "$1" ping -n -c 1 -t 2 -w "$PATIENCE" "$S1"
	expect_match "TTL 2" "$OUT" "exceeded"
}

quick wan
variants wan native-ctflush
test_wan() {
	permit input "udp dport 5555"
	tunnel R 100.64.0.2 "$G"
	tunnel G 100.64.0.1 "$W"
	watch_wan tun0
	configure R "route replace default dev tun0"
	use_interfaces lan0 lan1 tun0
	load
	exits 1 on C2 ping -n -c 1 -M 'do' -s 1472 -w "$PATIENCE" "$S1"
	expect_match "a packet too big" "$OUT" "From $R_LAN0 .*mtu = 1400"
	expect_tc_offloads C1 100.64.0.2
}

variants lan native-ctflush
test_lan() {
	tunnel R 192.168.3.1 "$C3"
	tunnel C3 192.168.3.10 "$R_LAN1"
	configure C3 "route replace default dev tun0"
	permit forward "iifname tun0"
	use_interfaces lan0 tun0 wan0
	load
	expect_tc_offloads C3 "$W"
	serve S1
	stream tcp C3 tcp "$S1"
	succeeds xnat flush
	await_output tcp "reset by peer"
}

variants not_given native-stateful
test_not_given() {
	local protocol
	use_interfaces lan0 wan0
	serve C3
	load
	expect "others in status" "$(query status .others)" = '["lan1"]'
	expect_match "status" "$(xnat status)" '^neither LAN nor WAN: lan1'
	start_measuring
	for protocol in udp tcp; do
		ask C3 "$protocol" "$S1" "rounds=$ROUNDS"
		expect "C3 by $protocol" "${ANSWER%:*}" = "S1 $W"
		ask C1 "$protocol" "$C3" "rounds=$ROUNDS"
		expect "C1 by $protocol" "${ANSWER%:*}" = "C3 $C1"
	done
	copy_file C3 S1 1M
	pings C3 "$S1" -s 4000
	expect_in_kernel "$((10 * ROUNDS))"
}
