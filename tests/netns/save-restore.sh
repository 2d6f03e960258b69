# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# save and restore: across a reboot, to a standby, and into a router that has
# changed. The format itself is tested in tests/unit.

# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly FILE=$WORK/flows ESP=50 C1_6=2001:db8:1::10 C3_6=2001:db8:2::10

save() {
	succeeds xnat save "$FILE"
	expect "warnings from save" "$ERR" = ""
}

# restores COUNTS: restores the file, and expects counts such as "restored=2
# expired=1". Those that are not named must be 0.
restores() {
	succeeds xnat restore -j "$FILE"
	expect "restored and left out" "$(jq -r '{restored} + .left_out | to_entries |
		map(select(.value > 0) | "\(.key)=\(.value)") | join(" ")' <<<"$OUT")" = "$1"
}

# Prints everything about the flows that a restore must keep.
listing() {
	query flows 'map(del(.expires)) | sort[]'
}

# reload [OPTION...]: with an empty table.
reload() {
	succeeds xnat unload
	load "$@"
}

# Leaves R with no xnat, an empty conntrack and no WAN.
shut_down() {
	succeeds xnat unload
	configure R "link delete wan0"
	on R conntrack -F 2>/dev/null
}

# dial ADDRESS
dial() {
	plug_wan
	address_wan "$1"
	wait_for "the WAN" links_are_up R G
}

# signal_all SIGNAL NAME...
signal_all() {
	local name
	for name in "${@:2}"; do
		signal "$name" "$1"
	done
}

# expect_inbound_offloaded PORT: a packet from the WAN to that port reaches C1's
# port 4000, and bypasses netfilter.
expect_inbound_offloaded() {
	count first C1 "udp dport 4000"
	start_measuring
	frame G "dport=$1"
	expect_count first 1
	expect_by_tc 1
}

# route6 HOST ADDRESS DEVICE: from the host to R.
route6() {
	tune "$1" ipv6.conf.eth0.{accept_dad=0,disable_ipv6=0}
	tune R "ipv6.conf.$3."{accept_dad=0,disable_ipv6=0}
	configure R "address add ${2%0}/64 dev $3 nodad"
	configure "$1" "address add $2/64 dev eth0 nodad" "route add ::/0 via ${2%0}"
}

# Between the LANs, with the server in C3.
prepare_ipv6() {
	route6 C1 "$C1_6" lan0
	route6 C3 "$C3_6" lan1
	tune R ipv6.conf.all.forwarding=1
	permit input "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"
	serve6 C3
}

variants across_a_reboot native-stateful
test_across_a_reboot() {
	local before names=(udp tcp forward hairpin routed esp ipv6)
	local settings=(--forward "tcp:8080=$C3:7")
	serve C3
	serve_protocol "$ESP" S1
	prepare_ipv6
	permit_marked
	load "${settings[@]}"
	open_remapped_streams
	stream forward S1 tcp "$W" dport=8080
	stream hairpin C2 tcp "$W" dport=8080
	stream routed C2 tcp "$C3"
	stream esp C2 "$ESP" "$S1" wait=200
	stream ipv6 C1 tcp "$C3_6"
	pings C1 "$S1" -e 77
	signal_all STOP "${names[@]}"
	# For the last delayed ACK.
	elapse 0.3
	before=$(listing)
	save

	shut_down
	dial "$W"
	load "${settings[@]}"
	restores "restored=10"
	expect_same "the flows" "$before" "$(listing)"
	expect_inbound_offloaded "${SEEN##*:}"
	start_measuring
	pings C1 "$S1" -e 77
	signal_all CONT "${names[@]}"
	moving "$ROUNDS" "${names[@]}"
	expect_offloaded "$((2 * ROUNDS * ${#names[@]}))"
	expect "the UDP flow" "$(seen_as udp)" = "$SEEN"
	stop udp
	ask C1 udp "$S2" sport=4000
	expect "the endpoint at S2" "${ANSWER#* }" = "${SEEN#* }"
}

# R becomes OLD, and a new R has the same addresses on in0 and out0, unplugged.
build_standby() {
	touch /run/netns/OLD
	mount --bind /run/netns/R /run/netns/OLD
	mount --make-private /run/netns
	ip netns delete R
	add_host R
	load_firewall
	cable R in0 SW spare
	cable R out0 G isp2
	configure R "link set in0 address ${MAC[lan0]}"
	set_features SW spare gro on
	set_features G isp2 gro on
	watch_wan isp2
	address R in0 "$R_LAN0"
	address R out0 "$W" "$G"
	configure SW "link set spare up"
	configure G "link set isp2 up"
	wait_for "the standby" links_are_up R
}

quick to_a_standby
variants to_a_standby generic-stateful
test_to_a_standby() {
	load
	open_remapped_streams
	build_standby
	use_interfaces in0 out0
	load
	on OLD "$XNAT" save - | succeeds xnat restore -
	configure SW "link delete uplink" "link set spare master switch"
	configure G "link delete isp" "address add $G/24 dev isp2"
	succeeds on OLD "$XNAT" unload
	expect_traffic_survived
	expect "packets by the standby's kernel" "$(kernel_count R IpForwDatagrams)" -eq 0
}

# restore_before_dialing ADDRESS
restore_before_dialing() {
	shut_down
	load --wait
	restores "restored=1"
	dial "$1"
	wait_for "the WAN's address" yields = "$1" interface wan0 address
}

variants before_the_wan_is_there tc-stateful
test_before_the_wan_is_there() {
	load
	talk C1 udp "$S1" sport=4000
	save
	restore_before_dialing "$W"
	# The flow has not yet sent a packet on the new interface, as after any
	# redial.
	xnat save "$FILE.idle"
	succeeds xnat flush
	succeeds xnat restore "$FILE.idle"
	expect_inbound_offloaded 4000
	start_measuring
	ask C1 udp "$S1" sport=4000
	expect_by_tc 2

	restore_before_dialing 203.0.113.3
	wait_for "the flow to end" yields = 0 query flows length
	restores "ruled_out=1"
}

test_settings_rule_flows_out() {
	local forward=(--forward "udp:8080=$C1:7") cone=(--filtering endpoint)
	serve C1
	load "${forward[@]}" "${cone[@]}"
	ask S1 udp "$W" dport=8080
	ask C2 udp "$S1" sport=4000
	serve C2 4000
	ask S2 udp "$W" dport=4000
	save
	reload "${forward[@]}" "${cone[@]}"
	restores "restored=3"
	reload
	restores "restored=1 ruled_out=2"
	unanswered S2 udp "$W" dport=4000 wait=100
	reload --no-nat
	restores "ruled_out=3"
	reload --no-nat --stateless
	restores "ruled_out=3"
}

test_routed_flows_do_not_bypass_nat() {
	allow_leaks
	route_lans_from_wan
	serve C1
	serve C3
	prepare_ipv6
	load --no-nat
	ask C1 udp "$S1"
	ask S1 udp "$C1"
	ask C1 udp "$C3"
	ask C1 udp "$C3_6"
	save
	tune R ipv6.conf.all.forwarding=0
	reload
	restores "restored=1 ruled_out=2 no_ipv6=1"
	use_interfaces lan0 wan0
	reload
	restores "ruled_out=2 no_interface=2"
}

test_a_former_pool_is_not_waited_for() {
	route_block
	load --outside-address "$X1"
	talk C1 udp "$S1"
	save
	reload --outside-address "$X1"
	restores "restored=1"
	use_interfaces --wan wan0 --wan wan1 --lan lan0
	reload --wait
	restores "ruled_out=1"
}

test_a_filter_is_not_bypassed() {
	load
	talk C1 udp "$S1" sport=4000
	save
	succeeds xnat unload
	configure R "link add ifb0 up type ifb"
	on R tc qdisc add dev wan0 clsact
	on R tc filter add dev wan0 ingress priority 10 protocol all \
		u32 match u32 0 0 action mirred egress redirect dev ifb0
	load
	restores "restored=1"
	start_measuring
	ask C1 udp "$S1" sport=4000 "rounds=$ROUNDS"
	expect_in_kernel "$((2 * ROUNDS))"
}

test_live_flows_win() {
	local before
	load
	ask C1 udp "$S1" sport=4000 flows=5
	save
	succeeds xnat flush
	# These clash with a saved tuple, with only its port, and as the router's
	# own flow.
	ask C2 udp "$S1" sport=4000
	ask C2 udp "$S2" sport=4001
	ask R udp "$S1" sport=4002
	restores "restored=2 clashing=3"
	before=$(listing)
	succeeds xnat restore "$FILE"
	expect_match "the report" "$OUT" '^restored 0 of 5 flows, saved [0-9]+ s ago$'
	expect_match "the report" "$OUT" '^left out 2: in the table already$'
	expect_same "the flows" "$before" "$(listing)"

	reload --max-flows 5
	restores "restored=5"
	restores "present=5"
	succeeds xnat flush
	ask C2 udp "$S2" sport=5000
	exits 1 xnat restore "$FILE"
	expect_match "the refusal" "$ERR" 'has 5 flows .* room for 4; raise max-flows'
	expect "flows" "$(query flows length)" -eq 1
}

# bytes HEX
bytes() {
	tr a-f A-F <<<"$1" | basenc --base16 --decode
}

# set_save_time SECONDS: rewrites the file's time, in seconds since 1970, and its
# CRC. gzip computes the CRC, and stores it with the low byte first.
set_save_time() {
	local crc
	bytes "$(printf %016x $(($1 * 1000)))" |
		dd "of=$FILE" bs=1 seek=10 conv=notrunc status=none
	truncate -s -4 "$FILE"
	crc=$(gzip <"$FILE" | tail -c 8 | od -An -N4 -tx4 --endian=little)
	bytes "${crc// /}" >>"$FILE"
}

# expect_left LEAST MOST: seconds, for the one flow.
expect_left() {
	local left
	left=$(flow udp 4000 .expires)
	expect "seconds left" "$left" -ge "$1"
	expect "seconds left" "$left" -le "$2"
	succeeds xnat flush
}

test_downtime_counts() {
	local now=$EPOCHSECONDS
	load --udp-timeout 1000
	ask C1 udp "$S1" sport=4000
	elapse 2
	save
	succeeds xnat flush
	set_save_time $((now - 1001))
	restores "expired=1"
	set_save_time $((now - 600))
	restores "restored=1"
	expect_left 300 396
	# First this clock is behind the saver's; then the saver's was never set.
	for now in $((now + 86400)) 60; do
		set_save_time "$now"
		restores "restored=1"
		expect "downtime" "$(jq .downtime <<<"$OUT")" = null
		expect_match "the warning" "$ERR" 'clock .* is wrong'
		expect_left 900 998
	done
}

# on_a_terminal ARGUMENT...
on_a_terminal() {
	on R script -qec "$XNAT $*" /dev/null </dev/null
}

test_bad_files_are_refused_whole() {
	local verb
	expect_error 1 'not loaded' xnat save "$FILE"
	load
	ask C1 udp "$S1" flows=3
	save
	succeeds xnat flush
	expect_error 1 'cut short' xnat restore - < <(head -c -1 "$FILE")
	expect_error 1 'follows its end' xnat restore - < <(cat "$FILE" /dev/zero)
	expect_error 1 'temporary copy' on R env TMPDIR="$WORK/none" "$XNAT" restore - < <(cat "$FILE")
	# The high byte of the last flow's count.
	bytes 01 | dd "of=$FILE" bs=1 seek=$(($(stat -c %s "$FILE") - 17)) conv=notrunc status=none
	expect_error 1 'checksum is wrong' xnat restore "$FILE"
	expect_error 1 'not written by' xnat restore /dev/zero
	expect_error 1 'is empty' xnat restore /dev/null
	expect_error 1 'Is a directory' xnat restore "$WORK"
	expect_error 1 'No such file' xnat restore "$WORK/none"
	expect "flows" "$(query flows length)" -eq 0
	need script
	for verb in save restore; do
		expect_error 2 'takes one file' xnat "$verb"
		exits 1 on_a_terminal "$verb" -
		expect_match "$verb on a terminal" "$OUT" '^xnat: .*is a terminal'
	done
	expect_error 2 'leave out -j' xnat save -j -
}

test_a_file_is_replaced_whole_or_not_at_all() {
	local disk=$WORK/disk before
	mkdir "$disk"
	mount -t tmpfs -o nr_blocks=2 tmpfs "$disk"
	load
	install -m 644 /dev/null "$disk/flows"
	succeeds xnat save -j "$disk/flows"
	expect "the report" "$OUT" = '{"saved":0}'
	expect "the mode" "$(stat -c %a "$disk/flows")" = 600
	before=$(cksum "$disk/flows")
	frame C1 "dst=$VOID" flows=100
	drain
	expect_error 1 'No space left' xnat save "$disk/flows"
	expect "the old file" "$(cksum "$disk/flows")" = "$before"

	mkfifo "$disk/fifo"
	ln -s flows "$disk/link"
	expect_error 1 'not a regular file' xnat save "$disk/fifo"
	expect_error 1 'symbolic link' xnat save "$disk/link"
	expect_error 1 'Is a directory' xnat save "$disk"
	expect_error 1 'No such file' xnat save "$disk/none/flows"
	expect "the disk" "$(find "$disk" -mindepth 1 -printf '%y\n' | sort | xargs)" = "f l p"
}

variants from_older_layouts native-stateful
test_from_older_layouts() {
	local layout
	for layout in 1 2; do
		need_release "$layout"
		succeeds on R "$OLD_XNAT" load "${INTERFACES[@]}"
		talk C1 udp "$S1" sport=4000
		talk C1 tcp "$S1"
		save
		expect_error 1 "layout $layout; run .*load" xnat restore "$FILE"
		reload
		restores "restored=2"
		start_measuring
		ask C1 udp "$S1" sport=4000 "rounds=$ROUNDS"
		expect_offloaded "$((2 * ROUNDS))"
		succeeds xnat unload
	done
}
