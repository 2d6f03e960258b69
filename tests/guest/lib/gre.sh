# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- lan0  R  eth1 ------- ISP ------- G -- S1
#                  W                192.0.2.N
#                  greN =================== greN
#                  10.0.N.2                 10.0.N.1

build_underlay() {
	start_network C1 ISP
	wire R lan0 C1 eth0
	wire R eth1 ISP near
	wire G isp ISP far
	address_lan C1
	add_lan_ipv6
	address R eth1 "$W"
	address ISP near "$G"
	address ISP far 192.0.2.254
	address G isp 192.0.2.253 192.0.2.254
	configure R "route add 192.0.2.0/24 via $G"
	tune ISP ipv4.ip_forward=1
	configure R "fou add port 5555 ipproto 47"
	configure G "fou add port 5555 ipproto 47"
	permit input "ip protocol 47"
	permit input "udp dport 5555"
}

# shellcheck disable=SC2034 # For the scenarios.
readonly FOU=(encap fou encap-sport 5555 encap-dport 5555)

# add_tunnel N OPTION...: between $near, by default W, and 192.0.2.N.
add_tunnel() {
	configure G "address add 192.0.2.$1/32 dev isp" \
		"link add gre$1 up type gre local 192.0.2.$1 remote ${near-$W} ${*:2}" \
		"address add 10.0.$1.1/24 dev gre$1"
	configure R "link add gre$1 up type gre local ${near-$W} remote 192.0.2.$1 ${*:2}" \
		"address add 10.0.$1.2/24 dev gre$1"
}

# use_tunnel N: for what C1 and S1 exchange.
use_tunnel() {
	configure R "route replace $S1 dev gre$1" "route replace $S1_6 dev gre$1"
	configure G "route replace $LAN6 dev gre$1" "route replace ${C1%.*}.0/24 dev gre$1"
}
