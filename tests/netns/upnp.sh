# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Port mappings that miniupnpd makes with nftables, asked for by upnpc and natpmpc.

# shellcheck source=tests/netns/common/remedies.sh
source "$LIB/../common/remedies.sh"

readonly GAME=3074

# miniupnpd maps nothing on an address that is kept for examples, so it is told to
# announce another. Its rules match the interface, and nothing is sent to that address.
start_miniupnpd() {
	need miniupnpd upnpc natpmpc
	rules R <<-EOF
		table inet filter {
			chain miniupnpd { }
			chain prerouting_miniupnpd { }
			chain postrouting_miniupnpd { }
			chain forward { type filter hook forward priority filter; jump miniupnpd; }
			chain prerouting { type nat hook prerouting priority dstnat; jump prerouting_miniupnpd; }
			chain postrouting { type nat hook postrouting priority srcnat; jump postrouting_miniupnpd; }
		}
	EOF
	printf '%s\n' ext_ifname=wan0 ext_ip=192.0.43.8 listening_ip=lan0 http_port=5000 \
		enable_natpmp=yes enable_upnp=yes secure_mode=yes ipv6_disable=yes \
		uuid=00000000-0000-4000-8000-000000000001 upnp_{,nat_}table_name=filter \
		upnp_forward_chain=miniupnpd upnp_nat_chain=prerouting_miniupnpd \
		upnp_nat_postrouting_chain=postrouting_miniupnpd \
		"allow 1024-65535 192.168.1.0/24 1024-65535" >"$WORK/miniupnpd.conf"
	spawn miniupnpd R miniupnpd -d -f "$WORK/miniupnpd.conf" -P "$WORK/miniupnpd.pid"
	await_listener R 5000
	await_listener R 5351
}

# map_by_upnp HOST INSIDE-PORT OUTSIDE-PORT PROTOCOL
map_by_upnp() {
	succeeds on "$1" upnpc -u "http://$R_LAN0:5000/rootDesc.xml" -a "${!1}" "${@:2}"
	expect_match "upnpc" "$OUT" "is redirected to internal ${!1}:$2"
	await_recheck
}

# map_by_natpmp HOST INSIDE-PORT OUTSIDE-PORT PROTOCOL
map_by_natpmp() {
	succeeds on "$1" natpmpc -g "$R_LAN0" -a "$3" "$2" "$4" 3600
	expect_match "natpmpc" "$OUT" "Mapped public port $3 "
	await_recheck
}

variants mapped_port_is_used_outward native-stateful
test_mapped_port_is_used_outward() {
	start_miniupnpd
	load
	map_by_upnp C1 "$GAME" "$GAME" UDP
	serve C1 "$GAME"
	stream peer S1 udp "$W" "dport=$GAME"
	retry flowing peer
	stop "serve-C1-$GAME"

	talk C2 udp "$S2" "sport=$GAME"
	expect "C2's outside port" "$PORT" -ne "$GAME"
	talk C1 udp "$S2" "sport=$GAME"
	expect "C1's outside port" "$PORT" -eq "$GAME"
}

quick upload_is_offloaded_and_seen
variants upload_is_offloaded_and_seen native-stateful
test_upload_is_offloaded_and_seen() {
	start_miniupnpd
	load --deny-in
	map_by_natpmp C1 6881 "$GAME" tcp
	serve C1 6881
	start_measuring
	frame G proto=tcp flags=S "dport=$GAME"
	expect_dropped 1
	follow_remedy deny-in-drops-dnat
	expect_match "the remedy" "$REMEDY" " --allow-in tcp:$GAME\$"

	watch_events events --json
	stream upload S1 tcp "$W" "dport=$GAME"
	retry flowing upload
	expect "the flow" "$(flow tcp 6881 '[.origin, .outside.port]')" = "[\"netfilter\",$GAME]"
	await_output events '"netfilter"'
	expect_match "top" "$(xnat top --count 1 --interval 1)" "$C1:6881"
	expect "C1's packets" "$(query hosts ".[] | select(.address == \"$C1\").sent.packets")" -ge "$ROUNDS"
	expect_match "metrics" "$(xnat metrics)" "^xnat_host_.*\"$C1\".* [1-9][0-9]+\$"
}
