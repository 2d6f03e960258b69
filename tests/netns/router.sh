# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The router's own traffic shares the WAN's address with the LAN's. Its tunnels here
# are VXLAN and raw GRE packets. A UDP service on port 51820 stands in for
# WireGuard, and a TCP service on port 22 for SSH.

quick own_traffic
variants own_traffic "$EACH_FIREWALL" generic-open tc-stateful
test_own_traffic() {
	local protocol
	serve R 22
	permit input "meta l4proto { tcp, udp } th dport 22"
	permit input "icmp type echo-request"
	load
	start_measuring
	for protocol in udp tcp; do
		ask R "$protocol" "$S1" sport=5000 rounds=5
		expect "R as a client" "$ANSWER" = "S1 $W:5000"
		ask S1 "$protocol" "$W" dport=22 sport=5001 rounds=5
		expect "R as a server" "$ANSWER" = "R $S1:5001"
		ask C1 "$protocol" "$R_LAN0" dport=22 sport=5002 rounds=5
		expect "R as the LAN's server" "$ANSWER" = "R $C1:5002"
	done
	pings R "$S1"
	pings S1 "$W"
	pings C1 "$W"
	pings R "$S1" -s 4000
	copy_file R S1
	expect_in_kernel 0
}

test_connections_from_before_load_survive() {
	serve R 22
	stream ssh S1 tcp "$W" dport=22
	stream out R tcp "$S1"
	load
	moving "$ROUNDS" ssh out
	succeeds xnat unload
	moving "$ROUNDS" ssh out
}

variants tunnels "$EACH_FIREWALL"
test_tunnels() {
	local vxlan="link add tunnel up type vxlan id 1 dstport 4789 remote"
	need socat
	permit input "udp dport 4789"
	configure R "$vxlan $S1" "address add 10.0.0.1/24 dev tunnel"
	configure S1 "$vxlan $W" "address add 10.0.0.2/24 dev tunnel"
	load
	pings R 10.0.0.2

	# Not every kernel has GRE, but a raw socket looks the same from outside.
	permit input "meta l4proto gre"
	spawn near R socat -u IP4-RECV:47 -
	spawn far S1 socat -u IP4-RECV:47 -
	wait_for "GRE both ways" gre_passes
}

gre_passes() {
	on R socat -u - "IP4-SENDTO:$S1:47" <<<"from R" &&
		on S1 socat -u - "IP4-SENDTO:$W:47" <<<"from S1" &&
		grep -q "from R" "$WORK/far" && grep -q "from S1" "$WORK/near"
}

# dhcp_client HOST DEVICE
dhcp_client() {
	configure "$1" "address flush dev $2"
	spawn "udhcpc-$1" "$1" busybox udhcpc -f -T 1 -t "$PATIENCE" -i "$2" \
		-s "$LIB/../tool/dhcp-hook"
	await_output "udhcpc-$1" '^bound'
}

variants dhcp "$EACH_FIREWALL" tc-open
test_dhcp() {
	local lease=203.0.113.50
	need dnsmasq busybox
	dhcp_server G isp "$lease"
	dhcp_server R lan0 192.168.1.50
	load
	dhcp_client R wan0
	dhcp_client C2 eth0
	wait_for "the lease" yields = "$lease" interface wan0 address
	talk_all C2 "$S1" "$lease"
	stream tcp C2 tcp "$S1"
	signal udhcpc-R USR1
	await_output udhcpc-R '^renew'
	flowing tcp
}

# share_a_tuple FIRST SECOND: both talk from port 51820 to S1's.
share_a_tuple() {
	serve S1 51820
	load
	stream "$1" "$1" udp "$S1" sport=51820 dport=51820
	stream "$2" "$2" udp "$S1" sport=51820 dport=51820
	moving "$ROUNDS" R C1
	expect "$1, who came first" "$(seen_as "$1")" = "S1 $W:51820"
	expect "ways that $2 was seen" "$(seen_as "$2" | wc -l)" -eq 1
	expect "$2, who came second" "$(seen_as "$2")" != "S1 $W:51820"
	stop R
	flowing C1
}

variants router_has_the_tuple_first "$EACH_FIREWALL" tc-stateful
test_router_has_the_tuple_first() {
	share_a_tuple R C1
}

variants lan_host_has_the_tuple_first "$EACH_FIREWALL" tc-stateful
test_lan_host_has_the_tuple_first() {
	share_a_tuple C1 R
}

variants router_binds_its_moved_port native-open tc-stateful
test_router_binds_its_moved_port() {
	local moved
	share_a_tuple C1 R
	stream first R udp "$S1" sport=51820 dport=51820
	moved=$(last_answer first)
	stream second R udp "$S1" "sport=${moved##*:}" dport=51820
	moving "$ROUNDS" first second C1
	expect "the first socket" "$(seen_as first)" = "$moved"
	expect "the second socket" "$(seen_as second)" != "$moved"
}

variants bound_ports_are_not_given_away "$EACH_FIREWALL" tc-stateful
test_bound_ports_are_not_given_away() {
	local protocol
	permit input "meta l4proto { tcp, udp } th dport 51820"
	serve R 51820
	load
	for protocol in udp tcp; do
		talk C1 "$protocol" "$S1" sport=51820
		expect "C1's $protocol port" "$PORT" -ne 51820
		ask S1 "$protocol" "$W" sport=5000 dport=51820 rounds=3
		expect "R's $protocol service" "$ANSWER" = "R $S1:5000"
	done
}

test_full_table_does_not_stop_the_router() {
	serve R 22
	load --max-flows 256 --max-flows-per-host 256
	frame C1 "dst=$VOID" sport=10000 flows=400 gap=100
	expect "flows" "$(query status .flows.used)" -eq 256
	ask R udp "$S1"
	ask R tcp "$S1"
	ask S1 tcp "$W" dport=22
	pings R "$S1"
}

variants source_on_another_private_interface native-open tc-stateful
test_source_on_another_private_interface() {
	local own=192.168.9.1 protocol
	configure R "address add $own/32 dev lo" "route add "{"$S1","$S2"}" via $G src $own"
	serve R
	permit input "ip daddr $own"
	load
	for protocol in udp tcp; do
		ask R "$protocol" "$S1" rounds=3
		expect_match "by $protocol" "$ANSWER" "^S1 $W:"
	done
	pings R "$S1" -I "$own"
	configure G "route add $own via $W"
	frame G "dst=$own" sport=7 dport=4001
	ask R udp "$S1" sport=4000
	expect_match "after a packet to another port" "$ANSWER" "^S1 $W:"
	# A host that has a route to that address is answered from it.
	allow_leaks
	ask S2 udp "$own"
	ask S2 tcp "$own"
}
