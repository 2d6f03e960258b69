# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Neighbours and routes that change under a flow.

variants neighbours_flushed "$EVERYWHERE"
test_neighbours_flushed() {
	local sent
	load
	forbid C1 input "ip saddr $VOID"
	count out G "ip saddr $W ip daddr $VOID udp sport 4000 ip ttl 63"
	count in C1 "ip saddr $VOID udp dport 4000 ip ttl 63"
	# The flow is new the first time, and offloaded after that.
	for sent in 1 2 3; do
		start_measuring
		on R ip neighbour flush all
		frame C1 "dst=$VOID"
		expect_count out "$sent"
		on R ip neighbour flush all
		frame G "src=$VOID"
		expect_count in "$sent"
		flush_conntrack
		# By then xnat's cached next hops have expired.
		elapse 1
	done
	measure
	expect "packets offloaded" "$((BY_XDP + BY_TC))" -eq 2
}

# Only R's own ARP probes can find the new address. Their timers are cut from about
# 40 s in all to about 3 s.
variants gateway_changes_its_mac "$EVERYWHERE"
test_gateway_changes_its_mac() {
	local known="neighbour replace $W dev isp lladdr ${MAC[wan0]}"
	tune R ipv4.neigh.wan0.{base_reachable_time_ms=1000,retrans_time_ms=200} \
		ipv4.neigh.wan0.delay_first_probe_time=1
	configure G "$known"
	load
	stream udp C1 udp "$S1" sport=4000
	flowing udp
	configure G "link set isp address 02:00:00:00:03:99" "$known"
	moving 10 udp
	flowing udp
	expect_match "R's neighbour" "$(on R ip neighbour show "$G")" ':03:99 '
}

quick route_changes
variants route_changes "$EVERYWHERE"
test_route_changes() {
	local other=02:00:00:00:03:03
	tune G ipv4.conf.all.arp_ignore=1
	configure G "link add other link isp address $other up type macvlan" \
		"address add 203.0.113.3/32 dev other"
	load
	open_streams
	configure R "route add $S1 via 203.0.113.3"
	elapse 1
	count old G "ip daddr $S1 ether daddr != $other"
	count new G "ip daddr $S1 ether daddr $other"
	flowing udp tcp
	expect_count old 0
	expect "packets by the new route" "$(counted new)" -ge "$ROUNDS"
}

variants route_goes_and_returns "$EVERYWHERE"
test_route_goes_and_returns() {
	load
	open_streams
	configure R "route add blackhole $S1"
	elapse 1
	stalled udp tcp
	configure R "route delete blackhole $S1"
	flowing udp tcp
	expect "the flow" "$(seen_as udp)" = "S1 $W:4000"
}

# C3 takes over C1's address and socket, as a host that roams would keep them.
variants host_moves_to_another_lan native-ctflush tc-open
test_host_moves_to_another_lan() {
	load
	stream udp C1 udp "$S1" sport=4000
	stop udp
	configure C3 "address add $C1/32 dev eth0"
	configure R "route add $C1 via $C3"
	forbid C3 input "udp dport 4000"
	count followed C3 "ip daddr $C1 udp dport 4000"
	elapse 1
	frame G rounds=3
	expect_count followed 3
	start_measuring
	frame G "rounds=$ROUNDS"
	expect_count followed "$((ROUNDS + 3))"
	expect_offloaded "$ROUNDS"
}
