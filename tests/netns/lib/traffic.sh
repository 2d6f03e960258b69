# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Sends traffic with ping and with the probe in ../tool. Each ARGUMENT is one of the
# probe's NAME=VALUE arguments, and overrides the default.

readonly ROUNDS=20
# How many packets the kernel may forward to open a flow: the first in each
# direction, and one more if a SYN is retransmitted.
readonly OPENING=3

# serve HOST [PORT]: answers on UDP and TCP, by default on port 7.
serve() {
	spawn "serve-$1-${2-7}" "$1" "$TOOLS/probe" serve "name=$1" "port=${2-7}"
	await_output "serve-$1-${2-7}" ready
}

# serve6 HOST [PORT]: the same over IPv6.
serve6() {
	spawn "serve6-$1" "$1" "$TOOLS/probe" serve "name=$1" "port=${2-7}" ipv6=1
	await_output "serve6-$1" ready
}

# serve_protocol NUMBER HOST...: by a raw socket.
serve_protocol() {
	local host
	for host in "${@:2}"; do
		spawn "serve-$host-ip$1" "$host" "$TOOLS/probe" serve "name=$host" \
			"proto=$1" port=0
		await_output "serve-$host-ip$1" ready
	done
}

# ask HOST udp|tcp ADDRESS [ARGUMENT...]: sends requests, all of which must be
# answered. Sets ANSWER to "SERVER ADDRESS:PORT", with the client's address and port
# as the server saw them. If it saw several, each has a line.
ask() {
	succeeds on "$1" "$TOOLS/probe" talk "proto=$2" "dst=$3" "${@:4}"
	ANSWER=$(sort -u <<<"$OUT")
}

# unanswered HOST udp|tcp ADDRESS [ARGUMENT...]
unanswered() {
	exits 1 on "$1" "$TOOLS/probe" talk "proto=$2" "dst=$3" wait=500 "${@:4}"
}

# talk HOST udp|tcp ADDRESS [ARGUMENT...]: sends ROUNDS requests on one flow, which
# xnat must offload once it is open. Sets ANSWER as ask does, and PORT to the port
# in it.
talk() {
	start_measuring
	ask "$@" "rounds=$ROUNDS"
	expect "ways that $1 was seen" "$(wc -l <<<"$ANSWER")" -eq 1
	# shellcheck disable=SC2034 # For the topics.
	PORT=${ANSWER##*:}
	expect_offloaded "$((2 * ROUNDS - 2))" "$OPENING"
}

# pings HOST ADDRESS [OPTION...]: every echo must be answered.
pings() {
	succeeds on "$1" ping -n -A -c "$ROUNDS" -w "$PATIENCE" "${@:3}" "$2"
	# With a deadline, ping sends more while an answer is slow, and counts theirs too.
	[[ $OUT =~ ([0-9]+)\ received ]] || fail "ping from $1 gave no count: $OUT"
	expect "answers to the ping from $1" "${BASH_REMATCH[1]}" -ge "$ROUNDS"
}

# talk_all HOST ADDRESS SEEN-AS: xnat must offload UDP, TCP and ping, and the server
# must see the source address SEEN-AS.
talk_all() {
	local protocol
	for protocol in udp tcp; do
		talk "$1" "$protocol" "$2"
		expect_match "$1 by $protocol" "$ANSWER" " $3:"
	done
	start_measuring
	pings "$1" "$2"
	# ping asks again when the first answer is slow.
	expect_offloaded "$((2 * ROUNDS - 2 * OPENING))" "$((2 * OPENING))"
}

# stream NAME HOST udp|tcp ADDRESS [ARGUMENT...]: starts a background flow that
# sends fifty requests a second until it is stopped. Returns once the flow is open
# and, in the ctflush variants, conntrack has been flushed. A UDP stream survives
# lost packets.
stream() {
	local wait=200
	[[ $3 == udp ]] || wait=$((3000 * PATIENCE))
	spawn "$1" "$2" "$TOOLS/probe" talk "proto=$3" "dst=$4" \
		rounds=10000 gap=20 lossy=1 "wait=$wait" "${@:5}"
	moving 3 "$1"
	flush_conntrack
}

# answers NAME: prints how many answers a stream has had.
answers() {
	grep -c '^[A-Z][A-Z0-9]* [0-9.]*:' "$WORK/$1" || true
}

# last_answer NAME
last_answer() {
	awk '/:/ { last = $0 } END { print last }' "$WORK/$1"
}

# seen_as NAME: each different answer that a stream has had.
seen_as() {
	grep : "$WORK/$1" | sort -u
}

# moving ANSWERS NAME...: waits for each stream to have so many more.
moving() {
	local name
	local -A goal
	for name in "${@:2}"; do
		goal[$name]=$(($(answers "$name") + $1))
	done
	for name in "${@:2}"; do
		wait_for "answers on $name" \
			yields -ge "${goal[$name]}" answers "$name"
	done
}

# flowing NAME...: the streams get answers, and xnat offloads all their packets.
flowing() {
	moving 2 "$@"
	start_measuring
	moving "$((ROUNDS / 2 + 1))" "$@"
	expect_offloaded "$((ROUNDS * $#))" "${by_kernel-0}"
}

# still_flowing NAME...: like flowing, but allows for the retransmissions of another
# connection that has stalled, which go to the kernel.
still_flowing() {
	local by_kernel=$((ROUNDS / 2))
	flowing "$@"
}

# flowing_by xdp|tc|both|kernel NAME...: the streams are forwarded by that datapath.
# xdp means XDP in both directions, and both means XDP in one direction and TC in
# the other.
flowing_by() {
	moving 2 "${@:2}"
	start_measuring
	moving "$((ROUNDS / 2 + 1))" "${@:2}"
	case $1 in
	kernel) expect_in_kernel "$ROUNDS" ;;
	tc) MODE=tc expect_offloaded "$ROUNDS" ;;
	both)
		expect_by_tc "$((ROUNDS / 2))"
		expect "packets by XDP" "$((2 * BY_XDP))" -ge "$BY_TC"
		expect "packets by TC" "$((3 * BY_TC))" -ge "$((2 * BY_XDP))"
		;;
	xdp)
		expect_offloaded "$ROUNDS"
		expect "packets by XDP" "$BY_XDP" -ge "$((4 * BY_TC))"
		;;
	*) fail "no such datapath: $1" ;;
	esac
}

# flowing_at_best NAME...: waits until XDP forwards the streams in both directions,
# or TC does if the variant's mode is tc.
flowing_at_best() {
	local datapath=xdp
	[[ $MODE != tc ]] || datapath=tc
	retry flowing_by "$datapath" "$@"
}

# stalled NAME...: the streams have no answer for a second.
stalled() {
	local name
	local -A before
	# An answer may be on its way.
	elapse 0.3
	for name; do
		before[$name]=$(answers "$name")
	done
	elapse 1
	for name; do
		expect "answers on $name" "$(answers "$name")" -eq "${before[$name]}"
	done
}

# Opens the streams udp and tcp, from C1's ports 4000 and 4001 to S1.
open_streams() {
	stream udp C1 udp "$S1" sport=4000
	stream tcp C1 tcp "$S1" sport=4001
	flowing udp tcp
}

# Like open_streams, but C2 takes those outside ports first. C1 then gets random
# ones, so a flow that was lost and reopened shows as a changed port. Sets SEEN to
# the UDP stream's answer.
open_remapped_streams() {
	ask C2 udp "$S1" sport=4000
	ask C2 tcp "$S1" sport=4001
	open_streams
	SEEN=$(seen_as udp)
}

expect_traffic_survived() {
	# A next hop that was cached during the change may still point to TC.
	elapse 0.6
	flowing udp tcp
	expect "the UDP flow" "$(seen_as udp)" = "$SEEN"
	wait_for "one monitor" yields = "$(monitor_pid)" monitors
}

# occupy HOST PORT: takes the outside port, so that the next host's is moved and
# a case can tell a translated port from one that was left alone.
occupy() {
	ask "$1" udp "$S1" "sport=$2"
	ask "$1" tcp "$S1" "sport=$2"
}

declare -A MAPPED=()

# open_port HOST PORT: the host talks to S1 from the port, as a peer-to-peer
# program would. Sets MAPPED[PROTOCOL-PORT] to the outside port that S1 saw.
open_port() {
	local name=hold-$1-$2 seen
	ask "$1" udp "$S1" "sport=$2"
	# The connection stays open, and silent so that the counters do not see it.
	stream "$name" "$1" tcp "$S1" "sport=$2"
	signal "$name" STOP
	seen=$(last_answer "$name")
	# shellcheck disable=SC2034 # For the topics.
	MAPPED+=(["udp-$2"]=${ANSWER##*:} ["tcp-$2"]=${seen##*:})
}

# talk_with_ctflush HOST PROTOCOL ADDRESS [ARGUMENT...]: like talk, but in the
# ctflush variants conntrack is flushed midway. Sets ANSWER.
talk_with_ctflush() {
	start_measuring
	stream conversation "$@"
	measure
	expect "packets by the kernel, to open a flow" "$FORWARDED" -ge 2
	flowing conversation
	stop conversation
	ANSWER=$(seen_as conversation)
}

# frame C1|C2|C3|G ARGUMENT...: a crafted frame to R. By default it is UDP, from
# the client's port 4000 to S1's port 7, or from G as the answer to that.
frame() {
	frame_command "$@"
	on "$1" "${FRAME[@]}"
}

# spawn_frames NAME C1|C2|C3|G ARGUMENT...: like frame, but in the background.
spawn_frames() {
	frame_command "${@:2}"
	spawn "$1" "$2" "${FRAME[@]}"
}

# frame_command C1|C2|C3|G ARGUMENT...: sets FRAME to the probe's command line.
frame_command() {
	FRAME=("$TOOLS/probe" frame "dev=$(device_of "$1")" "smac=${MAC[$1]}")
	case $1 in
	C1 | C2) FRAME+=("dmac=${MAC[lan0]}" "src=${!1}" "dst=$S1") ;;
	C3) FRAME+=("dmac=${MAC[lan1]}" "src=$C3" "dst=$S1") ;;
	G) FRAME+=("dmac=${MAC[wan0]}" "src=$S1" "dst=$W" sport=7 dport=4000) ;;
	esac
	FRAME+=("${@:2}")
}

# Waits until every frame sent to R so far has been delivered or dropped. A ping
# from R proves it, because frames stay in order on these links. Call it before
# checking that a count is zero.
drain() {
	succeeds on R ping -nq -c 1 -w "$PATIENCE" "$C1"
	succeeds on R ping -nq -c 1 -w "$PATIENCE" "$G"
}

# copy_file CLIENT SERVER [BYTES [ADDRESS]]: sends random data to the server and
# back with socat, and compares it. The default is 8 MiB.
copy_file() {
	local address=${4-${!2}} listen=TCP4-LISTEN
	need socat
	[[ $address != *:* ]] || address=[$address] listen=TCP6-LISTEN
	head -c "${3-8M}" /dev/urandom >"$WORK/original"
	spawn mirror "$2" socat -t "$PATIENCE" "$listen:5001,reuseaddr" EXEC:cat
	await_listener "$2" 5001
	on "$1" socat -t "$PATIENCE" -T "$PATIENCE" - "TCP:$address:5001" \
		<"$WORK/original" >"$WORK/copy"
	finish mirror
	cmp "$WORK/original" "$WORK/copy"
}

# dhcp_server HOST DEVICE ADDRESS: with that one address to give.
dhcp_server() {
	spawn "dnsmasq-$1" "$1" dnsmasq --no-daemon --conf-file=/dev/null --port=0 \
		--no-ping --leasefile-ro "--interface=$2" "--dhcp-range=$3,$3,1h"
	await_listener "$1" 67
}
