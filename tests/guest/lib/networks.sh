# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the scenarios' networks share. Names and addresses are those of the
# namespace tests: C1 to C3 are behind the router R, whose LANs are lan0 and
# lan1, and the server S1 is behind the gateway G, where the WAN ends.

readonly LAN6=2001:db8:1::/64 R6=2001:db8:1::1 C1_6=2001:db8:1::10 \
	G6=2001:db8:5::1 S1_6=2001:db8:5::10 PORT6=6

# Programs start slowly in the emulator, so these helpers batch their commands.
hosts() {
	local host
	printf 'netns add %s\n' "$@" | ip -batch -
	for host; do
		tune "$host" ipv4.icmp_ratelimit=0 ipv4.icmp_ratemask=0 \
			ipv6.conf.default.{accept_dad,router_solicitations}=0
	done
}

# wire HOST DEVICE HOST DEVICE: a cable whose second end leaves VLAN tags in the
# frame, and can take native XDP's frames.
wire() {
	local near=${MAC[$1]-${MAC[$2]-}} far=${MAC[$3]-}
	ip link add "$2" netns "$1" ${near:+address "$near"} up type veth \
		peer "$4" netns "$3" ${far:+address "$far"}
	set_features "$1" "$2" tx off
	set_features "$3" "$4" tx off txvlan off gro on
	configure "$3" "link set $4 up"
}

# start_network HOST...: those hosts, with R and its firewall, G and S1.
start_network() {
	hosts R G S1 "$@"
	ip link add s1 netns G up type veth peer eth0 netns S1
	set_features S1 eth0 tx off
	configure G "address add ${S1%.*}.1/24 dev s1" "address add $G6/64 dev s1"
	address S1 eth0 "$S1" "${S1%.*}.1"
	configure S1 "address add $S1_6/64 dev eth0" "route add default via $G6"
	tune G ipv4.ip_forward=1 ipv6.conf.all.forwarding=1
	load_firewall
	permit input "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"
	rules G <<-EOF
		table ip watch {
			counter leaks {}
			chain prerouting {
				type filter hook prerouting priority raw
				ip saddr 192.168.0.0/16 counter name leaks
				ip daddr 192.168.0.0/16 iifname != s1 counter name leaks
			}
		}
	EOF
	serve S1
	serve6 S1 "$PORT6"
}

# address_lan CLIENT...: of lan0.
address_lan() {
	local client
	address R lan0 "$R_LAN0"
	for client; do
		address "$client" eth0 "${!client}" "$R_LAN0"
	done
}

add_lan_ipv6() {
	tune R ipv6.conf.all.forwarding=1
	configure R "address add $R6/64 dev lan0"
	configure C1 "address add $C1_6/64 dev eth0" "route add default via $R6"
}

# route_ipv6 DEVICE-OF-R DEVICE-OF-G: over a point-to-point link.
route_ipv6() {
	configure R "route replace $S1_6 dev $1"
	configure G "route replace $LAN6 dev $2"
}

# A switch with a trunk to R's eth0, and an untagged port in each VLAN: 10 for
# C1, 100 for G and 200 for C2.
build_switch() {
	local port
	wire R eth0 SW trunk
	wire C1 eth0 SW port10
	wire G isp SW port100
	wire C2 eth0 SW port200
	configure SW "link add switch up type bridge vlan_filtering 1 vlan_default_pvid 0" \
		"link set "{trunk,port10,port100,port200}" master switch"
	for port in 10 100 200; do
		echo "vlan add dev trunk vid $port"
		echo "vlan add dev port$port vid $port pvid untagged"
	done | on SW bridge -batch -
	address G isp "$G"
}

# add_vlan HOST NAME LOWER ID [OPTION...]
add_vlan() {
	configure "$1" "link add $2 link $3 ${*:5} up type vlan id $4"
}

# G checks for leaks after it has removed any VLAN, PPPoE or tunnel header.
expect_no_leak() {
	local leaks
	leaks=$(on G nft reset counter ip watch leaks)
	if [[ $LEAKS_EXPECTED ]]; then
		expect_no_match "LAN addresses on a routed WAN" "$leaks" "packets 0 "
	else
		expect_match "LAN addresses on the WAN" "$leaks" "packets 0 "
	fi
}
