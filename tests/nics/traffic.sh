# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What every driver must pass: load, traffic, reload and unload.
: "${work:?}" "${lan_ns:?}" "${public:?}" "${server:?}"

# offloaded xdp|tc
offloaded() {
	board xnat stats -j | jq ".$1.packets"
}

# has_offloaded xdp|tc PACKETS
has_offloaded() {
	(($(offloaded "$1") >= $2))
}

at_full_speed() {
	cat /dev/zero
}

# This leaves the guest's one CPU time to verify programs.
paced() {
	while head -c 16K /dev/zero; do
		sleep 0.02
	done
}

# during_upload xdp|tc at_full_speed|paced COMMAND...: one connection sends from
# before the command until after it.
during_upload() {
	local wanted

	wanted=$(($(offloaded "$1") + 500))
	"$2" | ip netns exec "$lan_ns" socat -u - "TCP4:$server:7001" &
	# shellcheck disable=SC2064 # the process is known now
	trap "kill $!" EXIT
	wait_for "the upload to start" has_offloaded "$1" $wanted
	"${@:3}"
	wait_for "the upload to go on" has_offloaded "$1" $(($(offloaded "$1") + 500))
}

router_pings() {
	local i

	for i in {1..10}; do
		board ping -c 1 -W "$((${PATIENCE:?} / 2))" "$server" || fail "ping $i was lost"
	done
}

# A new trust setting needs new programs.
reloads() {
	local before

	before=$(board xnat status -j)
	board xnat load --trust 192.168.1.99 eth0 eth1
	# shellcheck disable=SC2016 # jq's variable
	expect_json "$(board xnat status -j)" --argjson before "$before" \
		'[.interfaces[].mode] == [$before.interfaces[].mode] and
		[.programs[].id] != [$before.programs[].id]'
}

unloads() {
	board xnat unload
	wait_for "the programs and the monitor to go" nothing_loaded
}

has_dispatchers() {
	expect_json "$(board ip -j link show)" \
		'[.[].xdp.prog.name | values] == ["xdp_dispatcher", "xdp_dispatcher"]'
}

explains_tc() {
	loads tc
	expect_match "status" "$(board xnat status)" 'eth1.* tc .*generic XDP could stall'
	board xnat unload
}

takes_tc_without_spare_queues() {
	board ethtool -L eth1 combined 2
	loads tc
	expect_match "status" "$(board xnat status)" 'eth1.* tc .*no spare transmit queues'
	during_upload tc at_full_speed router_pings
	board "xnat unload && ethtool -L eth1 combined 1"
}

sink_listens() {
	[[ $(wan ss -Hlt sport 7001) ]]
}

# test_life_cycle native|tc xdp|tc: the mode that auto takes, and what then forwards.
test_life_cycle() {
	serve socat -u "TCP4-LISTEN:7001,bind=$server,fork" OPEN:/dev/null
	wait_for "the upload's server" sink_listens

	check "loads in $1 mode" loads "$1"
	[[ $2 == tc ]] || check "libxdp uses its dispatcher" has_dispatchers
	check "${2^^} offloads a bulk copy both ways" forwards_by "$2" tcp "$public"
	check "the router's own pings pass during an upload" \
		during_upload "$2" at_full_speed router_pings
	check "a reload keeps the mode, and an upload" during_upload "$2" paced reloads
	[[ $2 == tc ]] || check "a reload swaps the program in place" reloads_in_place
	[[ $2 == tc ]] || check "a load repairs a swap that was killed" repairs_killed_swap
	check "unload leaves nothing" unloads
}
