# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The NICs' models, and what is at the far end of each cable: send.c and sink.c.
#
# A condition is arithmetic on the counters. eth0_NAME and eth1_NAME are the
# models', which tests/dp83816/controls.c lists. lan_NAME and wan_NAME are the
# sinks'. All but `misuses` are zero as a case begins.
: "${work:?}" "${lan_ns:?}" "${wan_ns:?}"

tools=build/tests/driver
# No host has these addresses, so only the sinks take notice of the frames.
near=192.168.1.20 near_mac=02:00:00:00:00:20
far=203.0.113.20 far_mac=02:00:00:00:00:21
declare -A to from

# start_coprocess NAME COMMAND...: starts a program for `ask NAME` to talk to.
start_coprocess() {
	local fd

	mkfifo "$work/$1".{in,out}
	"${@:2}" <"$work/$1.in" >"$work/$1.out" &
	children+=($!)
	exec {fd}<>"$work/$1.in"
	to[$1]=$fd
	exec {fd}<"$work/$1.out"
	from[$1]=$fd
}

# ask NAME LINE: sets $answer. QMP's greeting and events are passed over.
ask() {
	echo "$2" >&"${to[$1]}"
	while read -r -t "${PATIENCE:?}" -u "${from[$1]}" answer; do
		[[ $answer != '{"error"'* ]] || fail "$2: $answer"
		[[ $answer == '{"QMP"'* || $answer == *'"event"'* ]] || return 0
	done
	fail "$1 did not answer $2"
}

# qmp COMMAND ARGUMENTS
qmp() {
	ask qmp "{\"execute\": \"$1\", \"arguments\": {$2}}"
}

# model NIC SETTING=VALUE...
model() {
	local setting

	for setting in "${@:2}"; do
		qmp qom-set "\"path\": \"/machine/peripheral/$1\", \
			\"property\": \"${setting%=*}\", \"value\": ${setting#*=}"
	done
}

# set_link NIC true|false
set_link() {
	qmp set_link "\"name\": \"$1\", \"up\": $2"
}

connect_wires() {
	start_coprocess qmp socat - "UNIX-CONNECT:$work/qmp"
	qmp qmp_capabilities ''
	start_coprocess lan ip netns exec "$lan_ns" $tools/sink lan0
	start_coprocess wan ip netns exec "$wan_ns" $tools/sink wan0
}

clear_counters() {
	model eth0 counters=0
	model eth1 counters=0
	ask lan clear
	ask wan clear
}

reset_wires() {
	local nic

	for nic in eth0 eth1; do
		model $nic paused=0 burst=0 period=0 window=0 rx-errors=0 tx-errors=0 speed=100
		set_link $nic true
	done
	clear_counters
}

# Reads all counters into variables. The sinks are read first, so that the models
# have already counted whatever the sinks have seen.
sample() {
	local source pair

	sampled=''
	for source in lan wan eth0 eth1; do
		case $source in
		eth?) qmp qom-get "\"path\": \"/machine/peripheral/$source\", \"property\": \"counters\"" ;;
		*) ask $source count ;;
		esac
		answer=${answer##*\{} answer=${answer%%\}*} answer=${answer//[\" ]/}
		for pair in ${answer//,/ }; do
			printf -v "${source}_${pair%:*}" %s "${pair#*:}"
		done
		sampled+=$'\n'"$source $answer"
	done
}

holds() {
	sample
	(($1))
}

assert() {
	holds "$1" || fail "not $1$sampled"
}

# eventually CONDITION: leaves the counters that met it in their variables.
eventually() {
	local deadline=$((SECONDS + PATIENCE))

	until holds "$1"; do
		((SECONDS < deadline)) || fail "gave up waiting for $1$sampled"
		sleep 0.02
	done
}

assert_intact() {
	assert 'lan_damaged + wan_damaged + lan_reordered + wan_reordered == 0'
	assert 'eth0_misuses + eth1_misuses == 0'
}

# ethernet DESTINATION SOURCE [TYPE]: a header, in hex.
ethernet() {
	echo "${1//:/}${2//:/}${3-0800}"
}

# sender NIC: sets $sender to the command that sends into it. $header and
# $destination can stand in for the usual ones.
sender() {
	case $1 in
	eth0) sender=("$lan_ns" "$tools/send" lan0
		"${header-$(ethernet 02:00:00:00:00:01 $near_mac)}" "$near" "${destination-$far}") ;;
	eth1) sender=("$wan_ns" "$tools/send" wan0
		"${header-$(ethernet 02:00:00:00:00:02 $far_mac)}" "$far" "${destination-$near}") ;;
	esac
	sender=(ip netns exec "${sender[@]}")
}

# send NIC ACTION[,ACTION...] COUNT SIZE[-SIZE]
send() {
	sender "$1"
	"${sender[@]}" "${@:2}"
}

# queue NIC ACTIONS COUNT SIZES: the frames wait at the far end of the cable.
queue() {
	model "$1" paused=1
	send "$@"
	eventually "$1_backlog == $3"
}

# release NIC: lets the queued frames arrive, timed by the board's clock alone.
release() {
	model "$1" paused=0
	eventually "$1_backlog == 0 && !$1_running"
}

# offer NIC ACTIONS COUNT SIZES: queues the frames, clears the counters, and
# releases the frames.
offer() {
	queue "$@"
	clear_counters
	release "$1"
}

# Waits until all that was sent has left the board or been dropped. A mark frame
# goes through the kernel's queue and then the ring, so it is behind every other
# frame. Marks can be lost, so they are sent until one gets through; then a longer
# one follows them all.
drain() {
	wait_for "the board to drain" marks_got_through
	send_marks 61
	eventually 'lan_mark == 61 && wan_mark == 61'
}

send_marks() {
	send eth0 mark 1 "$1"
	send eth1 mark 1 "$1"
}

marks_got_through() {
	send_marks 60
	holds 'lan_mark == 60 && wan_mark == 60'
}

# start_traffic ACTIONS: 2,000 frames a second into each port, until stop_traffic
# or the end of the case. The window holds the senders to the board's pace.
start_traffic() {
	local nic

	senders=()
	trap 'kill "${senders[@]}" 2>/dev/null' EXIT
	for nic in eth0 eth1; do
		model $nic window=256 burst=8 period=4000000
		sender $nic
		"${sender[@]}" "$1" 100000000 60-1514 &
		senders+=($!)
	done
}

stop_traffic() {
	local nic

	kill "${senders[@]}"
	wait "${senders[@]}" || true
	trap - EXIT
	for nic in eth0 eth1; do
		model $nic burst=0 period=0 window=0
	done
	drain
}

# flows frames|routed: waits until more than a transmit ring's worth of such frames
# has left each port.
flows() {
	local lan=lan_$1 wan=wan_$1

	sample
	eventually "$lan > ${!lan} + 128 && $wan > ${!wan} + 128"
}

# forwards [SIZES]: XDP loses nothing in either direction, over enough frames to go
# once round every ring. Each batch fits the rings, so it does not matter how slowly
# the board runs.
forwards() {
	for _ in 1 2 3; do
		clear_counters
		send eth0 redirect 24 "${1-60-1514}"
		send eth1 redirect 24 "${1-60-1514}"
		eventually 'lan_frames == 24 && wan_frames == 24'
		assert_intact
	done
}
