# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# IPv6 is routed. Each network of the topology gets a /64 of 2001:db8::/32.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

readonly C1_6=2001:db8:1::10 C2_6=2001:db8:1::11 R_6=2001:db8:1::1 \
	W_6=2001:db8:3::2 G_6=2001:db8:3::1 S1_6=2001:db8:4::10 \
	G_S1_6=2001:db8:4::1 VOID_6=2001:db8:f::1

# address6 HOST DEVICE ADDRESS [GATEWAY]
address6() {
	tune "$1" "ipv6.conf.$2."{accept_dad=0,accept_ra=0,disable_ipv6=0} \
		ipv6.icmp.ratelimit=0
	configure "$1" "address add $3/64 dev $2 nodad" ${4:+"route add ::/0 via $4"}
}

# Sets up IPv6 everywhere, but does not turn on forwarding in R.
address_all() {
	address6 C1 eth0 "$C1_6" "$R_6"
	address6 C2 eth0 "$C2_6" "$R_6"
	address6 R "${INTERFACES[0]}" "$R_6"
	address6 R wan0 "$W_6" "$G_6"
	address6 G isp "$G_6" "$W_6"
	address6 G s1 "$G_S1_6"
	address6 S1 eth0 "$S1_6" "$G_S1_6"
	configure G "route add blackhole $VOID_6"
	tune G ipv6.conf.all.forwarding=1
	permit input "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"
	serve6 S1
	serve6 C1
}

# load6 [OPTION...]: resolves the neighbours before it loads, so that no packet has
# to be sent again.
load6() {
	address_all
	tune R ipv6.conf.all.forwarding=1
	succeeds on C2 ping -nq -c 1 -w "$PATIENCE" "$S1_6"
	succeeds on R ping -nq -c 1 -w "$PATIENCE" "$C1_6"
	load "$@"
}

# frame6 C1|G ARGUMENT...
frame6() {
	local defaults=("src=$C1_6" "dst=$S1_6")
	[[ $1 == C1 ]] || defaults=("src=$S1_6" "dst=$C1_6")
	frame "$1" "${defaults[@]}" "${@:2}"
}

open_streams6() {
	stream udp C1 udp "$S1_6" sport=4000
	stream tcp C1 tcp "$S1_6" sport=4001
	flowing_at_best udp tcp
}

# flows_of FAMILY: how many.
flows_of() {
	query flows "map(select(.family == \"$1\")) | length"
}

variants offloaded native-ctflush generic-stateful tc-open
test_offloaded() {
	load6
	count right G "ip6 saddr $C1_6 ip6 daddr $S1_6 ip6 hoplimit 63"
	count wrong G "ip6 daddr $S1_6 ip6 hoplimit != 63"
	talk_all C1 "$S1_6" "$C1_6"
	expect "packets out" "$(counted right)" -ge "$((3 * ROUNDS))"
	expect_count wrong 0
	start_measuring
	copy_file C1 S1 8M "$S1_6"
	expect_offloaded 1000 "$OPENING"
	stream ipv4 C1 udp "$S1"
	open_streams6
	flowing ipv4
}

variants on_a_bridge native-ctflush
test_on_a_bridge() {
	build_bridge
	load6
	open_streams6
}

quick firewall_decides
variants firewall_decides native-stateful
test_firewall_decides() {
	load6
	count inbound C1 "ip6 saddr $S1_6 th dport 7"
	count refused G "ip6 daddr $S1_6 udp dport 9"
	forbid R forward "udp dport 9"
	frame6 C1 dport=9 rounds=5
	frame6 G dport=7 rounds=5
	unanswered S1 tcp "$C1_6"
	talk C1 udp "$S1_6"
	expect_count inbound 0
	expect_count refused 0
	permit forward "ip6 daddr $C1_6"
	talk_all S1 "$C1_6" "$S1_6"
}

variants errors native-ctflush tc-stateful
test_errors() {
	local row method hops
	need traceroute
	configure R "link set wan0 mtu 1400"
	load6
	for method in --udp --icmp --tcp; do
		succeeds on C1 traceroute -n -q 1 -N 1 -m 4 "$method" "$S1_6"
		hops=$(awk 'NR > 1 { print $2 }' <<<"$OUT" | xargs)
		expect "hops by $method" "$hops" = "$R_6 $G_6 $S1_6"
	done

	open_streams6
	configure G "route replace ${S1_6%10}/64 dev s1 metric 1 mtu lock 1300"
	for row in "ttl=1 $R_6 time exceeded" "ttl=2 $G_6 time exceeded" \
		"size=1400 $R_6 too big, mtu 1400" "size=1300 $G_6 too big, mtu 1300"; do
		read -ra row <<<"$row"
		capture error C1 1 "icmp6 and ip6[40] < 128"
		frame6 C1 "${row[0]}"
		captured error -v
		expect_match "the error" "$OUT" "${row[1]} > $C1_6: .*${row[*]:2}"
	done
	flowing udp tcp
}

# expect_too_big_error MTU: a packet eight bytes over the MTU gets an ICMPv6 error
# that names that MTU.
expect_too_big_error() {
	local before
	count too_big C1 "icmpv6 type packet-too-big icmpv6 mtu $1"
	before=$(counted too_big)
	frame6 C1 "size=$(($1 - 40))"
	drain
	expect "errors about an MTU of $1" "$(counted too_big)" -gt "$before"
}

# is_left_to_the_kernel MTU: xnat passes up a packet eight bytes over the MTU.
is_left_to_the_kernel() {
	local before
	before=$(outcome up_too_big)
	frame6 C1 "size=$(($1 - 40))"
	drain
	expect "packets too big" "$(outcome up_too_big)" -gt "$before"
}

test_route_mtu() {
	load6
	open_streams6
	configure R "route replace ::/0 via $G_6 mtu lock 1350"
	retry expect_too_big_error 1350
	# Only some kernels obey an MTU that is not locked, so xnat lets the kernel
	# decide.
	configure R "route replace ::/0 via $G_6 mtu 1300"
	retry is_left_to_the_kernel 1300
	flowing_at_best udp tcp
}

variants mss_fits_the_link native-stateful
test_mss_fits_the_link() {
	local host
	configure R "link set wan0 mtu 1400"
	load6
	for host in C1 S1; do
		capture "syn-$host" "$host" 1 "ip6 and tcp and ip6[53] & 2 != 0"
	done
	talk C1 tcp "$S1_6"
	for host in C1 S1; do
		captured "syn-$host" -v
		expect_match "the SYN at $host" "$OUT" "mss 1340,"
	done
}

# reassembled SENDER RECEIVER ORDER: a datagram of three pieces arrives whole.
reassembled() {
	local before
	before=$(kernel_count "$2" Ip6ReasmOKs)
	frame6 "$1" size=4000 "pieces=$3" "id=$((++SERIAL))" sport=9 dport=9
	wait_for "pieces $3 at $2" yields -gt "$before" kernel_count "$2" Ip6ReasmOKs
}

variants fragments native-ctflush generic-open
test_fragments() {
	local order SERIAL=100
	load6
	# Nobody listens for these datagrams.
	forbid S1 output "icmpv6 type destination-unreachable"
	forbid C1 output "icmpv6 type destination-unreachable"
	reassembled C1 S1 210
	reassembled G C1 102
	frame6 C1 sport=9 dport=9
	frame6 G sport=9 dport=9
	flush_conntrack
	start_measuring
	for order in 012 210 102 120; do
		reassembled C1 S1 "$order"
		reassembled G C1 "$order"
	done
	MODE=tc expect_offloaded 24
}

test_packets_left_to_the_kernel() {
	local type
	load6
	talk C1 udp "$S1_6" sport=4000
	count extended G "ip6 daddr $S1_6 ip6 nexthdr { 0, 43, 60 } ip6 hoplimit 63"
	start_measuring
	for type in 0 43 60; do
		frame6 C1 "extension=$type" dport=9
		frame6 C1 "extension=$type" dport=9
	done
	expect_count extended 6
	expect_in_kernel 6

	count escaped G "udp dport 99"
	start_measuring
	frame6 C1 src=fe80::10 dport=99 rounds=3
	frame6 C1 dst=fe80::99 dport=99 rounds=3
	frame6 C1 dst=ff0e::99 dport=99 rounds=3 dmac=33:33:00:00:00:99
	frame6 C1 dst=ff0e::99 dport=99 rounds=3
	succeeds on C1 ping -n -c 1 -w "$PATIENCE" fe80::ff:fe00:101%eth0
	succeeds on G ping -n -L -c 1 -w "$PATIENCE" ff02::2%isp
	drain
	expect_in_kernel 0
	expect_count escaped 0
}

variants stateless native-stateful
test_stateless() {
	load6 --no-nat --stateless
	talk_all C1 "$S1_6" "$C1_6"
	talk_all S1 "$C1_6" "$S1_6"
	expect "flows" "$(query flows length)" -eq 0
	exits 1 on C1 ping -n -c 1 -t 1 -w "$PATIENCE" "$S1_6"
	expect_match "hop limit 1" "$OUT" "From $R_6 .*exceeded"
}

variants forwarding_sysctl_is_left_alone native-ctflush
test_forwarding_sysctl_is_left_alone() {
	address_all
	load
	expect "forwarding" "$(on R sysctl -n net.ipv6.conf.all.forwarding)" -eq 0
	expect "IPv6 in status" "$(query status .ipv6)" = false
	unanswered C1 udp "$S1_6"
	stream ipv4 C1 tcp "$S1"

	tune R ipv6.conf.all.forwarding=1
	wait_for "IPv6 in status" yields = true query status .ipv6
	open_streams6
	flowing ipv4
	tune R ipv6.conf.all.forwarding=0
	retry stalled udp tcp
}

variants reload_and_flush native-ctflush
test_reload_and_flush() {
	local room
	load6 --max-flows 1024
	open_streams6
	for room in 4096 256; do
		load --max-flows "$room" --no-recheck
		flowing_at_best udp tcp
	done
	expect "the flow" \
		"$(flow tcp 4001 '[.family, .kind, .inside.address, .remote.address] | join(" ")')" \
		= "ipv6 routed $C1_6 $S1_6"
	expect_match "flows" "$(xnat flows)" "$C1_6"

	stop udp
	stream other C2 tcp "$S1_6"
	expect "C2's flows" "$(xnat flows -j --host "$C2_6" | jq -r 'map(.inside.address) | unique[]')" \
		= "$C2_6"
	forbid R forward "ip6 saddr { $C1_6, $C2_6 }"
	flowing tcp other
	succeeds xnat flush --host "$C1_6"
	stalled tcp
	still_flowing other
}

test_leaves_room_for_ipv4() {
	load6 --max-flows 256 --max-flows-per-host 256
	count routed G "ip6 daddr $VOID_6"
	frame6 C1 "dst=$VOID_6" sport=10000 flows=400 gap=100
	expect_count routed 400
	expect "IPv6 flows" "$(flows_of ipv6)" -eq 128
	start_measuring
	ask C1 udp "$S1_6" "rounds=$ROUNDS"
	expect_in_kernel "$((2 * ROUNDS))"
	talk C1 udp "$S1"
	frame C1 "dst=$VOID" sport=10000 flows=400 gap=100
	expect "IPv4 flows" "$(flows_of ipv4)" -eq 128
}
