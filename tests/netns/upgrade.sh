# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# This xnat takes over from a release with an older layout of the maps.

old_xnat() {
	ip netns exec R "$TOOLS/layout-$LAYOUT/build/xnat" "$@"
}

# load_old LAYOUT [OPTION...]
load_old() {
	LAYOUT=$1
	[[ -x $TOOLS/layout-$LAYOUT/build/xnat ]] ||
		skip "the release with layout $LAYOUT is built from the git history, which is missing"
	succeeds old_xnat load --mode "$MODE" "${@:2}" lan0 lan1 wan0
}

variants flows_survive native-forgetful generic-open tc-stateful
test_flows_survive() {
	local before
	load_old 1
	start_crowded_streams
	before=$(query stats '.xdp.packets + .tc.packets')
	load
	expect "packets carried" "$(query stats '.xdp.packets + .tc.packets')" -gt "$before"
	expect_traffic_survived
	# The mapping is whole too: a new flow of the endpoint gets its port.
	stop udp
	ask C1 udp "$S2" sport=4000
	expect "the endpoint at S2" "${ANSWER#* }" = "${SEEN#* }"
}

variants routed_flows_survive native-forgetful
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

test_every_verb_reads_the_old_instance() {
	local before
	before=$(router_state)
	load_old 1 --udp-timeout 77
	talk C1 udp "$S1" sport=4000
	expect "the timeout" "$(query status .timeouts.udp)" -eq 77
	expect "the flow" "$(flow udp 4000 .outside.port)" -eq 4000
	expect_match "the settings" "$(xnat showconf)" '^udp-timeout = 77'
	succeeds xnat flush
	expect "flows" "$(query flows length)" -eq 0
	succeeds xnat unload
	wait_for "the monitor to end" no_monitor
	expect_same "R after unload" "$before" "$(router_state)"
}

test_the_old_release_refuses_the_new_instance() {
	load_old 1
	load
	refused 1 layout old_xnat load lan0 wan0
	talk_all C1 "$S1" "$W"
}
