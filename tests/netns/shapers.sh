# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# xnat obeys an egress shaper, and an ingress shaper behind an ifb.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

# A second's worth at 5 Mbit/s.
readonly BYTES=625000

# tbf DEVICE
tbf() {
	on R tc qdisc add dev "$1" root tbf rate 5mbit burst 10k latency 200ms
}

# htb DEVICE
htb() {
	on R tc qdisc add dev "$1" root handle 1: htb default 1 r2q 100
	on R tc class add dev "$1" parent 1: classid 1:1 htb rate 5mbit
}

# shaped_bytes DEVICE
shaped_bytes() {
	on R tc -s -json qdisc show dev "$1" root | jq '.[0].bytes'
}

# obeys DEVICE: starts measuring and copies a file, all of which must pass the
# device's shaper at about its rate.
obeys() {
	local before began took
	before=$(shaped_bytes "$1")
	start_measuring
	began=$(milliseconds)
	copy_file C1 S1 "$BYTES"
	took=$(($(milliseconds) - began))
	expect "bytes through $1" "$(($(shaped_bytes "$1") - before))" -ge "$BYTES"
	expect "milliseconds" "$took" -ge 950
	expect "milliseconds" "$took" -le 5000
}

# tc_obeys DEVICE
tc_obeys() {
	obeys "$1"
	expect_offloaded 400 "$OPENING"
	expect "packets by TC" "$BY_TC" -ge 100
}

# shape_before_and_after tbf|htb DEVICE INTERFACE
shape_before_and_after() {
	"$1" "$2"
	load
	expect_match "status" "$(interface "$3" notes)" "slower TC path.* $1 shaper on $2"
	tc_obeys "$2"

	stream tcp C1 tcp "$S1"
	on R tc qdisc delete dev "$2" root
	flowing_at_best tcp
	"$1" "$2"
	retry flowing_by both tcp
	stop tcp
	tc_obeys "$2"
}

variants tbf_on_the_wan native-ctflush
test_tbf_on_the_wan() {
	shape_before_and_after tbf wan0 wan0
}

variants htb_on_the_wan generic-stateful
test_htb_on_the_wan() {
	shape_before_and_after htb wan0 wan0
}

variants on_a_bridge_port native-stateful
test_on_a_bridge_port() {
	build_bridge
	shape_before_and_after tbf lan0 br0
	stream other C3 udp "$S1"
	flowing_at_best other
}

# shape_by_ifb ingress|egress: of wan0.
shape_by_ifb() {
	configure R "link add ifb0 up type ifb"
	tbf ifb0
	on R tc qdisc replace dev wan0 clsact
	on R tc filter add dev wan0 "$1" priority 10 protocol all \
		u32 match u32 0 0 action mirred egress redirect dev ifb0
}

downloads_are_shaped() {
	expect "wan0's carrier" "$(interface wan0 carrier)" = kernel
	obeys ifb0
	expect_in_kernel 400
	ask C1 udp "$S1" "rounds=$ROUNDS"
	expect_match "C1" "$ANSWER" " $W:"
	pings C1 "$S1"
	pings R "$S1"
}

variants ifb_before_load native-stateful native-stateful-clsact
test_ifb_before_load() {
	local before
	shape_by_ifb ingress
	before=$(router_state)
	load
	downloads_are_shaped
	expect_unload_restores "$before"
}

# As sqm-scripts does it.
add_plain_ingress() {
	on R tc qdisc add dev wan0 handle ffff: ingress
	on R tc filter add dev wan0 parent ffff: protocol all prio 10 \
		u32 match u32 0 0 flowid 1:1 action mirred egress redirect dev ifb0
}

variants plain_ingress_qdisc native-stateful
test_plain_ingress_qdisc() {
	local before
	configure R "link add ifb0 up type ifb"
	tbf ifb0
	add_plain_ingress
	before=$(router_state)
	load
	downloads_are_shaped

	on R tc qdisc delete dev wan0 handle ffff: ingress
	wait_for "the monitor" yields = xdp interface wan0 carrier
	add_plain_ingress
	wait_for "the monitor" yields = kernel interface wan0 carrier
	downloads_are_shaped
	expect_unload_restores "$before"
}

variants ifb_beside_trust native-stateful
test_ifb_beside_trust() {
	shape_by_ifb ingress
	load --trust "$C1"
	downloads_are_shaped
	expect_match "doctor" "$(xnat doctor)" "every packet on wan0"
}

variants ifb_after_load generic-stateful
test_ifb_after_load() {
	load
	stream old C1 tcp "$S1"
	shape_by_ifb ingress
	wait_for "the monitor" yields = kernel interface wan0 carrier
	retry flowing old
	stop old
	downloads_are_shaped
}

quick ifb_on_the_egress
variants ifb_on_the_egress native-stateful
test_ifb_on_the_egress() {
	shape_by_ifb egress
	load
	ask C1 udp "$S1" sport=4000
	expect "C1" "$ANSWER" = "S1 $W:4000"
	obeys ifb0
	pings C1 "$S1"
}
