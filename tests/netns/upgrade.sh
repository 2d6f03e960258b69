# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# This xnat takes over from the last release with each layout of the maps. netns.mk builds those releases.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"

old_xnat() {
	ip netns exec R "$OLD_XNAT" "$@"
}

# load_old LAYOUT [OPTION...]
load_old() {
	need_release "$1"
	succeeds old_xnat load --mode "$MODE" "${@:2}" "${INTERFACES[@]}"
}

# flows_survive LAYOUT
flows_survive() {
	local before
	load_old "$1"
	open_remapped_streams
	before=$(query stats '.xdp.packets + .tc.packets')
	load
	expect "packets offloaded" "$(query stats '.xdp.packets + .tc.packets')" -gt "$before"
	expect_traffic_survived
	# The mapping is whole too: a new flow of the endpoint gets its port.
	stop udp
	ask C1 udp "$S2" sport=4000
	expect "the endpoint at S2" "${ANSWER#* }" = "${SEEN#* }"
}

variants flows_survive_from_1 native-ctflush tc-stateful
test_flows_survive_from_1() {
	flows_survive 1
}

variants flows_survive_from_2 native-ctflush
test_flows_survive_from_2() {
	flows_survive 2
}

variants flows_survive_from_3 native-ctflush
test_flows_survive_from_3() {
	flows_survive 3
	succeeds xnat flush
	expect "C1's closed flows" "$(query hosts ".[] | select(.address == \"$C1\").flows_total")" -eq 3
}

quick flows_survive_from_4
variants flows_survive_from_4 native-ctflush tc-stateful tc-open-clsact
test_flows_survive_from_4() {
	flows_survive 4
}

# Every request gets its answer, from the same port, while the programs move.
variants from_clsact_to_tcx tc-stateful
test_from_clsact_to_tcx() {
	local before side
	before=$(router_state)
	load_old 4
	occupy C2 4000
	spawn steady C1 "$TOOLS/probe" talk proto=udp "dst=$S1" sport=4000 \
		rounds=100000 gap=1 "wait=$((1000 * PATIENCE))"
	moving 10 steady
	load
	moving 10 steady
	expect "its ports" "$(seen_as steady | wc -l)" -eq 1
	stop steady
	for side in ingress egress; do
		expect_match "tcx" "$(tcx list wan0 "$side" | xargs)" "^xnat_$side [0-9]+\$"
		expect "filters" "$(on R tc filter show dev wan0 "$side")" = ""
	done
	expect_unload_restores "$before"
}

# The old release must still find its programs.
variants a_failed_upgrade_stays_in_clsact native-ctflush
test_a_failed_upgrade_stays_in_clsact() {
	configure R "link add overlay up type vxlan id 1 dstport 4789"
	load_old 4
	open_remapped_streams
	refused 1 overlay xnat load --mode native lan0 lan1 overlay wan0
	expect "tcx" "$(tcx list wan0 egress; tcx list overlay egress)" = ""
	succeeds old_xnat status
	expect_traffic_survived
}

test_events_need_the_new_programs() {
	load_old 3
	refused 1 "older.*xnat load" xnat events
}

variants a_forward_survives_from_2 native-open
test_a_forward_survives_from_2() {
	serve C1
	load_old 2 --forward "tcp:8080=$C1:7" --forward "tcp:8081=$C1:7"
	stream in S1 tcp "$W" dport=8081
	load --forward "tcp:8080=$C1:7" --forward "tcp:8081=$C1:7"
	flowing_at_best in
}

# The old release has XDP on the bridge itself, and this one on its ports.
variants from_a_bridge generic-ctflush
test_from_a_bridge() {
	local before
	build_bridge
	before=$(router_state)
	load_old 2
	expect "XDP on br0" "$(xdp_mode br0)" = generic
	stream tcp C1 tcp "$S1"
	load
	expect "XDP on br0" "$(xdp_mode br0)" = tc
	expect "XDP on lan0" "$(xdp_mode lan0)" = generic
	flowing_at_best tcp
	expect_unload_restores "$before"
}

variants routed_flows_survive native-ctflush
test_routed_flows_survive() {
	serve C3
	load_old 1
	stream between C1 tcp "$C3"
	flowing between
	load
	elapse 0.6
	flowing between
}

test_the_routers_ports_stay_its_own() {
	load_old 1
	ask R udp "$S1" sport=4000
	load
	ask C1 udp "$S1" sport=4000
	expect "C1's outside port" "${ANSWER##*:}" -ne 4000
}

# every_verb_reads LAYOUT
every_verb_reads() {
	local before
	before=$(router_state)
	load_old "$1" --udp-timeout 77
	talk C1 udp "$S1" sport=4000
	expect "the timeout" "$(query status .timeouts.udp)" -eq 77
	expect "the flow" "$(flow udp 4000 .outside.port)" -eq 4000
	expect_match "the settings" "$(xnat showconf)" '^udp-timeout = 77'
	expect "what C1 sent" "$(query hosts '.[0].sent.packets')" -eq "$ROUNDS"
	succeeds xnat flush
	expect "flows" "$(query flows length)" -eq 0
	expect_unload_restores "$before"
}

test_every_verb_reads_the_old_instance() {
	every_verb_reads 1
	every_verb_reads 2
	every_verb_reads 3
	every_verb_reads 4
}

test_the_old_release_refuses_the_new_instance() {
	local layout
	load_old 2
	load
	for layout in 1 2 3 4; do
		need_release "$layout"
		refused 1 layout old_xnat load lan0 wan0
	done
	talk_all C1 "$S1" "$W"
}
