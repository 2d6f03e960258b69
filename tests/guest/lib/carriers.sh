# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Traffic, and who carried it. A CARRIER is xdp, tc, kernel, both (XDP one way
# and TC the other) or xnat (either).

readonly QUESTIONS=40

# These two replace the namespace tests' own, which take the emulator too long.
xnat() {
	on R /usr/bin/xnat "$@"
}

totals() {
	on R dash -c 'xnat stats && nstat -asz IpForwDatagrams Ip6OutForwDatagrams' |
		awk '$1 ~ /^(xdp|tc|kernel|dropped)$/ && NF == 3 { printf "%s ", $2 }
			/ForwDatagrams/ { forwarded += $2 } END { print forwarded }'
}

# status_says WAN CARRIER: and the monitor has seen its address.
status_says() {
	local status pattern='"name":"'$1'","role"[^}]*"address":"[0-9.]+","carrier":"'$2'"'
	status=$(xnat status -j | tr -d ' \n')
	[[ $status =~ $pattern ]]
}

# await_status WAN CARRIER
await_status() {
	wait_for "status to say that $2 carries $1" status_says "$@"
}

# was_carried CARRIER PACKETS [BY-KERNEL]: since the mark. TC takes a packet from
# XDP now and then, to keep ARP going.
was_carried() {
	measure
	echo "wanted $2 by $1: XDP $BY_XDP, TC $BY_TC, kernel $BY_KERNEL ($FORWARDED), dropped $DROPPED"
	if [[ $1 == kernel ]]; then
		((BY_XDP + BY_TC == 0 && BY_KERNEL >= $2 && FORWARDED >= $2))
		return
	fi
	((BY_XDP + BY_TC + ${3-0} >= $2 && BY_KERNEL <= ${3-0} && FORWARDED <= ${3-0})) || return
	case $1 in
	xdp) ((4 * BY_XDP >= 3 * $2)) ;;
	tc) ((BY_XDP == 0)) ;;
	both) ((3 * BY_XDP >= $2 && 3 * BY_TC >= $2)) ;;
	xnat) ;;
	*) fail "no such carrier: $1" ;;
	esac
}

carried_once() {
	mark
	"${@:3}"
	was_carried "$1" "$2" "${opening-0}"
}

# carried CARRIER PACKETS COMMAND...: repeats the traffic until the counters
# agree, since the monitor follows a change a moment late. The command must end
# the check if its packets are lost. The kernel may forward $opening of them.
carried() {
	wait_for "$1 to carry: ${*:3}" carried_once "$@"
}

# A source port that the scenario has not used.
fresh_port() {
	local port=5000
	[[ ! -e $WORK/port ]] || port=$(<"$WORK/port")
	echo $((port + 1)) >"$WORK/port"
	echo "$port"
}

# open_flow HOST: UDP to S1, which conntrack then forgets. Sets SPORT.
open_flow() {
	SPORT=$(fresh_port)
	ask "$1" udp "$S1" "sport=$SPORT" rounds=3
	forget
}

# flow_goes CARRIER HOST SEEN-AS: the flow from SPORT.
flow_goes() {
	carried "$1" $((2 * QUESTIONS)) ask "$2" udp "$S1" "sport=$SPORT" "rounds=$QUESTIONS"
	expect "$2 by UDP" "$ANSWER" = "S1 $3:$SPORT"
}

flow_is_silent() {
	! on "$1" probe talk proto=udp "dst=$S1" "sport=$SPORT" wait=700
}

flow_answers() {
	! flow_is_silent "$1"
}

# carries CARRIER HOST SEEN-AS: a UDP flow, and a TCP one from SYN to FIN.
carries() {
	local opening=0
	open_flow "$2"
	flow_goes "$@"
	opening=${OPENING:?}
	carried "$1" $((2 * QUESTIONS)) ask "$2" tcp "$S1" "rounds=$QUESTIONS"
	expect_match "$2 by TCP" "$ANSWER" "^S1 $3:"
}

# carries_ipv6 CARRIER: the same from C1, which S1 must see as itself.
carries_ipv6() {
	local opening=0 udp=(ask C1 udp "$S1_6" "dport=$PORT6" "sport=$(fresh_port)")
	"${udp[@]}" rounds=3
	forget
	carried "$1" $((2 * QUESTIONS)) "${udp[@]}" "rounds=$QUESTIONS"
	opening=$OPENING
	carried "$1" $((2 * QUESTIONS)) ask C1 tcp "$S1_6" "dport=$PORT6" "rounds=$QUESTIONS"
	expect_match "C1 by IPv6" "$ANSWER" "^S1 \[?$C1_6"
}

# Full segments to S1 and back, by IPv4 and IPv6. With offloads, C1 sends packets
# of many segments and no checksum.
copies_intact() {
	local offloads address
	head -c 200000 /dev/urandom >"$WORK/original"
	spawn mirror S1 nc -ll -p 5001 -e cat
	await_listener S1 5001
	for offloads in on off; do
		offload C1 eth0 tx $offloads
		for address in "$S1" "$S1_6"; do
			mark
			on C1 timeout "$PATIENCE" nc "$address" 5001 <"$WORK/original" >"$WORK/copy"
			cmp "$WORK/original" "$WORK/copy"
			was_carried xnat 100 "$OPENING"
		done
	done
}

# echoes ADDRESS COUNT [OPTION...]: from C1, on the flow whose id is SPORT.
echoes() {
	succeeds on C1 ping -nq -A -e "$SPORT" -c "$2" -w "$PATIENCE" "${@:3}" "$1"
}

# carries_echoes CARRIER ADDRESS [OPTION...]: sets SPORT.
carries_echoes() {
	SPORT=$(fresh_port)
	echoes "$2" 3
	forget
	carried "$1" "$QUESTIONS" echoes "$2" $((QUESTIONS / 2)) "${@:3}"
}

forget_mtus() {
	tune "$1" ipv4.route.flush=1
	on "$1" ip -6 route flush cache
}

# is_told_mtu ADDRESS MTU: C1's next echo on the flow, a byte larger, is refused.
is_told_mtu() {
	local headers=28 said
	[[ $1 != *:* ]] || headers=48
	forget_mtus C1
	said=$(on C1 ping -n -e "$SPORT" -c 1 -W 2 -M "do" -s $(($2 - headers + 1)) "$1" 2>&1) || true
	echo "$said"
	[[ $said =~ From.*mtu\ ?=\ ?$2 ]]
}

# has_mtu ADDRESS MTU: XDP carries packets of that size, and no larger.
has_mtu() {
	local headers=28
	[[ $1 != *:* ]] || headers=48
	forget_mtus C1
	carries_echoes xdp "$1" -M "do" -s $(($2 - headers))
	is_told_mtu "$@"
}

# sniff NAME HOST DEVICE COUNT FILTER: decodes the next frames that arrive.
sniff() {
	spawn "$1" "$2" timeout $((3 * PATIENCE)) tcpdump -Z root -p -Q in -lntev \
		--immediate-mode -s 256 -i "$3" -c "$4" "$5"
	await_output "$1" listening
}

# sniffed NAME: waits for them all, and sets SNIFFED to a line for each.
sniffed() {
	finish "$1"
	# shellcheck disable=SC2034 # For the caller.
	SNIFFED=$(awk '/^tcpdump|^[0-9]+ packets? / { next }
		{ printf "%s%s", /^[ \t]/ ? "" : "\n", $0 }' "$WORK/$1" | grep .)
}

all_compiled() {
	local programs
	programs=$(bpftool prog show)
	expect_match "programs" "$programs" "xdp +name xnat_xdp"
	expect_no_match "programs" "$programs" "not jited"
	expect_match "status" "$(xnat status -j)" '"ipv6": ?true'
}
