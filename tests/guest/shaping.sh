# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
#   C1 -- lan0  R  wan0 ------- isp  G -- S1
#
# The manual's recipe, at rates that the emulator can far exceed.

readonly UP_KBIT=1000 DOWN_KBIT=2000
# Transfers are a second and a half long, at the rate.
readonly BYTES_PER_KBIT=188

shape() {
	on R docs/examples/shaping.sh wan0 "$@"
}

# transfer up|down KBIT: sets RATE, in kbit/s. The port names the direction.
transfer() {
	local size=$(($2 * BYTES_PER_KBIT)) began=${EPOCHREALTIME/./} arrived
	if [[ $1 == up ]]; then
		arrived=$(head -c $size /dev/zero | on C1 timeout "$PATIENCE" nc "$S1" 5001)
	else
		arrived=$(on C1 timeout "$PATIENCE" nc "$S1" 5002 <<<$size | wc -c)
	fi
	RATE=$((size * 8000 / (${EPOCHREALTIME/./} - began)))
	expect "bytes $1" "$arrived" -eq $size
	echo "$1: $RATE kbit/s"
}

# No transfer may be too fast. A busy machine can make one too slow.
reaches() {
	transfer "$@"
	expect "kbit/s $1" "$RATE" -le "$2"
	((10 * RATE >= 6 * $2))
}

exceeds() {
	transfer "$@"
	((2 * RATE >= 3 * $2))
}

obeys_rates() {
	await_status wan0 kernel
	forwards_by kernel C1 "$W"
	wait_for "an upload near its rate" reaches up $UP_KBIT
	wait_for "a download near its rate" reaches down $DOWN_KBIT
}

before_load() {
	shape ${UP_KBIT}kbit ${DOWN_KBIT}kbit
	succeeds xnat load lan0 wan0
	obeys_rates
}

turned_off() {
	shape off
	await_status wan0 xdp
	forwards_by xdp C1 "$W"
	wait_for "a faster upload" exceeds up $UP_KBIT
	wait_for "a faster download" exceeds down $DOWN_KBIT
}

after_load() {
	succeeds xnat unload
	on R tc qdisc delete dev wan0 clsact
	succeeds xnat load lan0 wan0
	shape 50mbit 50mbit
	shape ${UP_KBIT}kbit ${DOWN_KBIT}kbit
	obeys_rates
}

outlives_unload() {
	succeeds xnat unload
	expect_match "filters" "$(on R tc filter show dev wan0 ingress)" "Redirect to device ifb-wan0"
}

scenario() {
	start_network C1
	wire R lan0 C1 eth0
	wire R wan0 G isp
	address_lan C1
	address G isp "$G"
	address_wan "$W"
	spawn sink S1 nc -ll -p 5001 -e wc -c
	# shellcheck disable=SC2016 # The inner shell expands it.
	spawn source S1 nc -ll -p 5002 -e dash -c 'read -r size; head -c "$size" /dev/zero'
	await_listener S1 5001
	await_listener S1 5002

	check "the recipe before load: both rates hold" before_load
	check "turned off: XDP offloads, and is faster" turned_off
	check "the recipe after load, twice: both rates hold" after_load
	check "unload leaves the recipe's filter" outlives_unload
}
