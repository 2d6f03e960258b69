# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the topics on links share. With build_bridge, there is one LAN:
#
#  C1, C2 -- SW ------- lan0 --+
#                              br0 192.168.1.1
#  C3 192.168.1.12 ---- lan1 --+

readonly C3_BRIDGED=192.168.1.12

# A forward delay would later move a port on from a state that a test has set.
build_bridge() {
	configure R "address flush dev "{lan0,lan1} \
		"link add br0 address ${MAC[lan0]} type bridge mcast_snooping 0 forward_delay 0" \
		"link set "{lan0,lan1}" master br0"
	address R br0 "$R_LAN0"
	configure C3 "address flush dev eth0"
	address C3 eth0 "$C3_BRIDGED" "$R_LAN0"
	permit input "iifname br0"
	permit forward "iifname br0"
	wait_for "the bridge" links_are_up R
	use_interfaces br0 wan0
}

# plug_uplink DEVICE N: another link to G, which has 100.64.N.1 on ispN. R's end
# has 100.64.N.2.
plug_uplink() {
	cable R "$1" G "isp$2"
	set_features G "isp$2" gro on
	address G "isp$2" "100.64.$2.1"
	watch_wan "isp$2"
	address R "$1" "100.64.$2.2"
	wait_for "$1" links_are_up R G
}

# Sends the same frames every time: a TCP handshake, data and close, datagrams with
# and without a checksum, and pings. PSH keeps GRO from merging segments.
send_script() {
	local out=(C1 "dst=$VOID") in=(G "src=$VOID") step size
	for step in "flags=S size=0 seq=0" "flags=AP size="{1,100,1460} "flags=FA"; do
		# shellcheck disable=SC2086 # Several arguments.
		frame "${out[@]}" proto=tcp $step
		# shellcheck disable=SC2086
		frame "${in[@]}" proto=tcp ${step/=S/=SA}
	done
	for size in 18 0 1 1472; do
		frame "${out[@]}" "size=$size" tos=0xb9 frag=0x4000 ttl=2
		frame "${in[@]}" "size=$size" ttl=255
		frame "${out[@]}" "size=$size" nosum=1
		frame "${in[@]}" "size=$size" nosum=1
		frame "${out[@]}" "size=$size" proto=icmp
		frame "${in[@]}" "size=$size" proto=icmp type=0 sport=4000
	done
}

expect_same_bytes() {
	local MODE frames=17
	local -A wire
	forbid C1 input "ip saddr $VOID"
	drain
	for MODE in tc native generic; do
		load
		capture outward G "$frames" "host $VOID"
		capture inward C1 "$frames" "host $VOID"
		start_measuring
		send_script
		captured outward -qxx
		wire[$MODE]=$OUT
		captured inward -qxx
		wire[$MODE]+=$OUT
		expect_offloaded 26 6
		expect_same "what $MODE and tc sent" "${wire[tc]}" "${wire[$MODE]}"
		succeeds xnat unload
	done
}
