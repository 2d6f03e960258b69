# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- c1 --+
#              +-- lan0  R  eth1 ------- isp  G -- S1
#   C2 -- c2 --+            eth1.7       isp.7
#
# lan0 is a bridge. G serves PPPoE on isp and on isp.7, and drops a packet that
# bears one session's address in another.

# shellcheck source=tests/guest/lib/pppoe.sh
source tests/guest/lib/pppoe.sh

connect() {
	dial 0 "$1" defaultroute
	await_status ppp0 xdp
}

session_forwarded_by() {
	forwards_by "$1" C1 "$(ppp_address ppp0)"
}

waits_for_ppp0() {
	exits 1 xnat load lan0 ppp0
	succeeds xnat load --wait --lan lan0 --wan ppp0 --wan ppp1
	connect eth1
	session_forwarded_by xdp
}

lcp_echoes() {
	grep -c 'rcvd \[LCP EchoReq' "$WORK/ppp0" || true
}

echoes_reach_pppd() {
	wait_for "LCP echoes" yields -ge $(($(lcp_echoes) + 2)) lcp_echoes
	await_status ppp0 xdp
}

clamps_mss() {
	sniff syn S1 eth0 1 "tcp[13] = 2"
	sniff answer C1 eth0 1 "tcp[13] = 18"
	ask C1 tcp "$S1"
	sniffed syn
	expect_match "the SYN" "$SNIFFED" "mss 1452,"
	sniffed answer
	expect_match "its answer" "$SNIFFED" "mss 1452,"
}

routes_ipv6() {
	route_ipv6 ppp0 "$(far_end ppp0)"
	forwards_ipv6_by xdp
	has_mtu "$S1_6" 1492
}

# redials DEVICE: under traffic, with a route as soon as there is a link.
redials() {
	local before
	before=$(ppp_address ppp0)
	stream steady C1 udp "$S1" gap=100
	hang_up ppp0
	connect "$1"
	expect "the new address" "$(ppp_address ppp0)" != "$before"
	moving 3 steady
	stop steady
	expect_match "the stream" "$(last_answer steady)" " $(ppp_address ppp0):"
	session_forwarded_by xdp
}

# A veth may have stripped the tag of a frame that shows none.
beside_a_vlan() {
	add_vlan R eth1.7 eth1 7
	session_forwarded_by both
}

two_sessions() {
	dial 1 eth1.7
	configure R "route add default dev ppp1 table 2" "rule add from $C2 table 2"
	await_status ppp1 xdp
	forwards_by xdp C2 "$(ppp_address ppp1)"
	session_forwarded_by xdp
}

obeys_cake() {
	open_flow C1
	on R tc qdisc add dev ppp0 root cake bandwidth 20mbit
	flow_forwarded_by both C1 "$(ppp_address ppp0)"
	# The round that first passed may have begun just before the change took effect.
	flow_forwarded_by both C1 "$(ppp_address ppp0)"
	[[ $(on R tc -s qdisc show dev ppp0 root) =~ ([0-9]+)\ pkt ]]
	expect "packets through cake" "${BASH_REMATCH[1]}" -ge "$QUESTIONS"
	on R tc qdisc delete dev ppp0 root
	flow_forwarded_by xdp C1 "$(ppp_address ppp0)"
}

in_mode() {
	succeeds xnat load --mode "$1" --lan lan0 --wan ppp0 --wan ppp1
	session_forwarded_by "$2"
}

scenario() {
	start_network C1 C2
	wire R c1 C1 eth0
	wire R c2 C2 eth0
	wire R eth1 G isp
	configure R "link add lan0 up type bridge" "link set "{c1,c2}" master lan0"
	address_lan C1 C2
	add_lan_ipv6
	add_vlan G isp.7 isp 7
	tune G ipv4.conf.all.rp_filter=1
	serve_pppoe G isp isp.7

	require "--wait loads before ppp0 exists, and XDP then offloads it" waits_for_ppp0
	check "the programs for encapsulation and IPv6 are JIT-compiled" all_compiled
	check "LCP echoes reach pppd" echoes_reach_pppd
	check "the MSS is clamped both ways" clamps_mss
	check "the MTU is 1492" has_mtu "$S1" 1492
	check "XDP offloads IPv6, up to the MTU" routes_ipv6
	check "TCP in bulk arrives intact, with and without offloads" copies_intact
	check "a redial takes the new session and address" redials eth1
	check "beside a VLAN on a veth, TC offloads what arrives untagged" beside_a_vlan
	check "a redial over a VLAN" redials eth1.7
	check "XDP offloads IPv6 over the VLAN" routes_ipv6
	check "two sessions with one server stay apart" two_sessions
	check "TC offloads what leaves through cake" obeys_cake
	check "native XDP offloads it" in_mode native xdp
	check "--mode tc offloads it" in_mode tc tc
}
