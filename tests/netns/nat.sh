# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The main job: LAN hosts reach the outside by the WAN's address.

quick translates
variants translates "$EVERYWHERE" auto-open
test_translates() {
	load
	talk_all C1 "$S1" "$W"
	talk_all C3 "$S2" "$W"
	open_streams
}

variants ports "$EACH_MODE" native-stateful
test_ports() {
	local protocol moved
	load
	for protocol in udp tcp; do
		talk C1 "$protocol" "$S1" sport=5000
		expect "a free port" "$ANSWER" = "S1 $W:5000"
		talk C2 "$protocol" "$S1" sport=5000
		expect "a port that is taken" "$PORT" -ne 5000
		moved=$PORT
		talk C2 "$protocol" "$S2" sport=5000
		expect "the same port to another server" "$PORT" -eq "$moved"
	done
}

test_moved_ports_are_unpredictable() {
	local steps
	load
	ask C1 udp "$S1" sport=5000 flows=40
	start_measuring
	ask C2 udp "$S1" sport=5000 flows=40 rounds=3
	expect_offloaded 160 80
	steps=$(uniq <<<"$OUT" |
		awk -F: 'NR > 1 { print $2 - last } { last = $2 }' | sort -u | wc -l)
	expect "different steps between 40 ports" "$steps" -ge 30
}

variants same_echo_identifier "$EACH_FIREWALL" tc-open
test_same_echo_identifier() {
	load
	start_measuring
	pings C1 "$S1" -e 77
	pings C2 "$S1" -e 77
	expect_offloaded "$((3 * ROUNDS))" "$((4 * OPENING))"
	expect "outside identifiers" \
		"$(flow icmp 77 .outside.port | sort -u | wc -l)" -eq 2
}

variants between_lans "$EVERYWHERE"
test_between_lans() {
	serve C1
	serve C3
	load
	talk_all C1 "$C3" "$C1"
	talk_all C3 "$C1" "$C3"
	stream across C2 tcp "$C3" sport=4000
	flowing across
	expect "kind of flow" "$(flow tcp 4000 .kind)" = routed
}

variants bulk_copy "$EVERYWHERE"
test_bulk_copy() {
	load
	start_measuring
	copy_file C1 S1
	expect_offloaded 1000 "$OPENING"
}

variants iperf3 "$EACH_FIREWALL"
test_iperf3() {
	local options
	need iperf3
	load
	for options in "--bytes 4M" "--bytes 4M --reverse" \
		"--udp --bitrate 10M --bytes 1M"; do
		spawn iperf3 S1 iperf3 --server --one-off
		await_listener S1 5201
		start_measuring
		# shellcheck disable=SC2086 # Several options.
		succeeds on C1 iperf3 --client "$S1" $options
		finish iperf3
		expect_match "iperf3's client" "$(output iperf3)" "from $W,"
		expect_offloaded 500 "$((2 * OPENING))"
	done
}

# Two senders on two CPUs, timed to the microsecond. C2 holds the ports, so
# each sender draws its own at random, and a second mapping would show.
variants first_packets_race "$EACH_FIREWALL" tc-open
test_first_packets_race() {
	local cpus cpu start flows=400 racers=()
	mapfile -t cpus < <(usable_cpus)
	((${#cpus[@]} > 1)) || skip "it takes two CPUs"
	load
	ask C2 udp "$S1" sport=5000 "flows=$flows"
	rules G <<-EOF
		table ip race {
			set ports { type inet_service; flags dynamic; }
			chain seen {
				type filter hook prerouting priority 0
				ip daddr $VOID add @ports { udp sport }
			}
		}
	EOF
	start=$((${EPOCHREALTIME/./} + 500000))
	for cpu in "${cpus[@]:0:2}"; do
		(
			taskset -pc "$cpu" "$BASHPID" >/dev/null
			frame C1 "dst=$VOID" sport=5000 "flows=$flows" \
				"start=$start" gap=2000
		) &
		racers+=($!)
	done
	wait "${racers[0]}"
	wait "${racers[1]}"
	start_measuring
	frame C1 "dst=$VOID" sport=5000 "flows=$flows" gap=100
	drain
	measure
	expect "packets of the flows' third round" \
		"$((BY_XDP + BY_TC + BY_KERNEL))" -eq "$flows"
	expect "flows" "$(query flows \
		"map(select(.remote.address == \"$VOID\")) | length")" -eq "$flows"
	expect "outside ports" "$(on G nft -j list set ip race ports |
		jq '.nftables[1].set.elem | length')" -eq "$flows"
}

usable_cpus() {
	local range
	for range in $(taskset -pc $$ | sed 's/.*: //; s/,/ /g'); do
		seq "${range%-*}" "${range#*-}"
	done
}
