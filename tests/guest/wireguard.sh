# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- lan0  R  eth1 ------- isp  G -- S1
#                  wg0  ======= wg0
#                  10.9.0.2     10.9.0.1

# add_wireguard HOST PEER ADDRESS PEER-OPTION...
add_wireguard() {
	configure "$1" "link add wg0 type wireguard"
	on "$1" wg set wg0 listen-port 51820 private-key "$WORK/$1.key" \
		peer "$(wg pubkey <"$WORK/$2.key")" allowed-ips 0.0.0.0/0,::/0 "${@:4}"
	address "$1" wg0 "$3"
}

translates() {
	succeeds xnat load lan0 wg0
	await_status wg0 tc
	forwards_by tc C1 10.9.0.2
}

scenario() {
	start_network C1
	wire R lan0 C1 eth0
	wire R eth1 G isp
	address_lan C1
	add_lan_ipv6
	address R eth1 "$W"
	address G isp "$G"
	umask 077
	wg genkey >"$WORK/R.key"
	wg genkey >"$WORK/G.key"
	add_wireguard G R 10.9.0.1
	add_wireguard R G 10.9.0.2 endpoint "$G:51820"
	configure R "route add default dev wg0"
	route_ipv6 wg0 wg0

	require "TC translates and offloads a WireGuard WAN" translates
	check "TC offloads IPv6 in it" forwards_ipv6_by tc
}
