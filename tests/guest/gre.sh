# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# GRE tunnels as WANs, with NAT. The network is drawn in lib/gre.sh.

# shellcheck source=tests/guest/lib/gre.sh
source tests/guest/lib/gre.sh
# shellcheck source=tests/guest/lib/pppoe.sh
source tests/guest/lib/pppoe.sh

loads() {
	add_tunnel 1
	succeeds xnat load --lan lan0 --wan 'gre*' "$@"
	await_status gre1 xdp
	all_compiled
}

# through N DATAPATH
through() {
	use_tunnel "$1"
	await_status "gre$1" "$2"
	forwards_by "$2" C1 "10.0.$1.2"
	forwards_ipv6_by "$2"
}

# through_new_tunnel N DATAPATH OPTION...
through_new_tunnel() {
	add_tunnel "$1" "${@:3}"
	through "$1" "$2"
}

# Conntrack has been flushed, so FINs and fragments must bypass netfilter.
closes_and_fragments() {
	local address
	use_tunnel "$1"
	spawn closing C1 probe talk proto=tcp "dst=$S1" rounds=40 gap=50
	moving 3 closing
	signal closing STOP
	flush_conntrack
	start_measuring
	signal closing CONT
	finish closing
	wait_for "both ends to close" yields = "" on S1 ss -Htn state fin-wait-1 state fin-wait-2
	was_forwarded_by xnat 3
	for address in "$S1" "$S1_6"; do
		forwards_pings_by xdp "$address"
		wait_for "the hosts to learn the MTU" \
			on C1 ping -nq -e "$SPORT" -c 1 -W 0.3 -s 3000 -M dont "$address"
		start_measuring
		send_pings "$address" 5 -s 3000 -M dont
		was_forwarded_by xnat 30
	done
}

refuses_wrong_key() {
	use_tunnel 2
	open_flow C1
	flow_forwarded_by xdp C1 10.0.2.2
	configure G "link set gre2 type gre local 192.0.2.2 remote $W ikey 2 okey 99"
	sniff outer R eth1 1 "ip proto 47 and ip[24:4] = 99"
	flow_is_silent C1
	sniffed outer
	configure G "link set gre2 type gre local 192.0.2.2 remote $W key 2"
	flow_forwarded_by xdp C1 10.0.2.2
}

decap_copies_ecn() {
	use_tunnel 1
	forwards_pings_by xdp "$S1" -Q 2
	rules ISP <<-EOF
		table ip congestion {
			chain out { type filter hook forward priority 0; ip daddr $W ip ecn ect0 ip ecn set ce; }
		}
	EOF
	sniff marked C1 eth0 20 "icmp and ip[1] & 3 = 3"
	expect_forwarded_by both 40 send_pings "$S1" 20 -Q 2
	sniffed marked
	rules ISP <<<"delete table ip congestion"
}

# tunnel_has_mtu N MTU
tunnel_has_mtu() {
	use_tunnel "$1"
	has_mtu "$S1" "$2"
	has_mtu "$S1_6" "$2"
}

learns_path_mtu() {
	use_tunnel 1
	forwards_pings_by xdp "$S1"
	configure ISP "route add 192.0.2.1 dev far mtu 1400"
	wait_for "C1 to be told" gets_mtu_error "$S1" 1376
	expect_forwarded_by xdp 40 send_pings "$S1" 20 -M "do" -s 1348
	configure ISP "route delete 192.0.2.1"
}

# With a policy and no keys, the kernel lets nothing by in that direction.
# obeys_ipsec in|out FROM TO
obeys_ipsec() {
	local policy="src $2 dst $3 proto 47 dir $1"
	use_tunnel 2
	open_flow C1
	flow_forwarded_by xdp C1 10.0.2.2
	configure R "xfrm policy add $policy tmpl proto esp mode transport"
	await_status gre2 kernel
	wait_for "the flow's cached next hop to expire" flow_is_silent C1
	start_measuring
	ask C1 udp "$S1" "sport=$SPORT" rounds=5 wait=300 lossy=1
	measure
	expect "answers" "$ANSWER" = lost
	expect "packets by XDP" "$BY_XDP" -eq 0
	configure R "xfrm policy delete $policy"
	await_status gre2 xdp
	flow_forwarded_by xdp C1 10.0.2.2
}

over_vlan() {
	local near=203.0.114.2
	add_vlan R eth1.7 eth1 7
	add_vlan ISP near.7 near 7
	address R eth1.7 $near
	address ISP near.7 203.0.114.1
	configure R "route add 192.0.2.7 via 203.0.114.1"
	through_new_tunnel 7 xdp key 7
}

over_pppoe() {
	local near
	serve_pppoe ISP near.7
	dial 0 eth1.7
	near=$(ppp_address ppp0)
	configure R "route add 192.0.2.8 dev ppp0"
	through_new_tunnel 8 xdp key 8
	has_mtu "$S1" 1464
	hang_up ppp0
}

in_mode() {
	succeeds xnat load --mode "$1" --lan lan0 --wan 'gre*'
	through 4 "$2"
}

scenario() {
	build_underlay

	require "loads by a pattern, JIT-compiled" loads
	require "XDP offloads a bare tunnel" through 1 xdp
	check "XDP offloads a keyed one, made later" through_new_tunnel 2 xdp key 2
	check "XDP offloads one in UDP" through_new_tunnel 3 xdp "${FOU[@]}"
	check "XDP offloads a keyed one in UDP" through_new_tunnel 4 xdp key 4 "${FOU[@]}"
	check "a checksummed one stays with the kernel" through_new_tunnel 5 kernel csum
	check "a sequenced one stays with the kernel" through_new_tunnel 6 kernel seq
	check "TCP closes and fragments pass" closes_and_fragments 2
	check "TCP in bulk arrives intact, with and without offloads" copies_intact
	check "a wrong key is not let in" refuses_wrong_key
	check "CE on the outer header reaches the inner" decap_copies_ecn
	check "a keyed tunnel in UDP has an MTU of 1464" tunnel_has_mtu 4 1464
	check "an MTU learnt for the underlay counts" learns_path_mtu
	check "an outbound IPsec policy is not bypassed" obeys_ipsec out "$W" 192.0.2.2
	configure R "xfrm policy flush"
	check "an inbound IPsec policy is not bypassed" obeys_ipsec in 192.0.2.2 "$W"
	configure R "xfrm policy flush"
	check "--mode tc offloads a tunnel" in_mode tc tc
	check "native XDP offloads a tunnel" in_mode native xdp
	check "XDP offloads a tunnel over a VLAN" over_vlan
	check "XDP offloads a tunnel over PPPoE on a VLAN" over_pppoe
}
