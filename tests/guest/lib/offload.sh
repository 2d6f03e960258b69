# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Sends traffic, and checks what forwarded it. A DATAPATH is xdp, tc, kernel, both
# (XDP in one direction and TC in the other) or xnat (XDP or TC).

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

# status_says WAN DATAPATH: status shows that carrier, and an address, for the WAN.
status_says() {
	local status pattern='"name":"'$1'","role"[^}]*"address":"[0-9.]+","carrier":"'$2'"'
	status=$(xnat status -j | tr -d ' \n')
	[[ $status =~ $pattern ]]
}

# await_status WAN DATAPATH
await_status() {
	wait_for "status to give $2 as $1's carrier" status_says "$@"
}

# was_forwarded_by DATAPATH PACKETS [BY-KERNEL]: counts from start_measuring. It
# allows for the packet that TC takes from XDP now and then to keep ARP going.
was_forwarded_by() {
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
	*) fail "no such datapath: $1" ;;
	esac
}

try_forwarding_by() {
	start_measuring
	"${@:3}"
	was_forwarded_by "$1" "$2" "${opening-0}"
}

# expect_forwarded_by DATAPATH PACKETS COMMAND...: repeats the command until the
# counters agree, because the monitor follows a change a moment late. The command
# must end the check if its packets are lost. The kernel may forward $opening of
# them.
expect_forwarded_by() {
	wait_for "$1 to forward: ${*:3}" try_forwarding_by "$@"
}

# A source port that the scenario has not used.
fresh_port() {
	local port=5000
	[[ ! -e $WORK/port ]] || port=$(<"$WORK/port")
	echo $((port + 1)) >"$WORK/port"
	echo "$port"
}

# open_flow HOST: opens a UDP flow to S1, and flushes conntrack. Sets SPORT.
open_flow() {
	SPORT=$(fresh_port)
	ask "$1" udp "$S1" "sport=$SPORT" rounds=3
	flush_conntrack
}

# flow_forwarded_by DATAPATH HOST SEEN-AS: the flow from SPORT.
flow_forwarded_by() {
	expect_forwarded_by "$1" $((2 * QUESTIONS)) ask "$2" udp "$S1" "sport=$SPORT" "rounds=$QUESTIONS"
	expect "$2 by UDP" "$ANSWER" = "S1 $3:$SPORT"
}

flow_is_silent() {
	! on "$1" probe talk proto=udp "dst=$S1" "sport=$SPORT" wait=700
}

flow_answers() {
	! flow_is_silent "$1"
}

# forwards_by DATAPATH HOST SEEN-AS: a UDP flow, and a TCP one from SYN to FIN.
forwards_by() {
	local opening=0
	open_flow "$2"
	flow_forwarded_by "$@"
	opening=${OPENING:?}
	expect_forwarded_by "$1" $((2 * QUESTIONS)) ask "$2" tcp "$S1" "rounds=$QUESTIONS"
	expect_match "$2 by TCP" "$ANSWER" "^S1 $3:"
}

# forwards_ipv6_by DATAPATH: the same from C1, which S1 must see as itself.
forwards_ipv6_by() {
	local opening=0 udp=(ask C1 udp "$S1_6" "dport=$PORT6" "sport=$(fresh_port)")
	"${udp[@]}" rounds=3
	flush_conntrack
	expect_forwarded_by "$1" $((2 * QUESTIONS)) "${udp[@]}" "rounds=$QUESTIONS"
	opening=$OPENING
	expect_forwarded_by "$1" $((2 * QUESTIONS)) ask C1 tcp "$S1_6" "dport=$PORT6" "rounds=$QUESTIONS"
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
		set_features C1 eth0 tx $offloads
		for address in "$S1" "$S1_6"; do
			start_measuring
			on C1 timeout "$PATIENCE" nc "$address" 5001 <"$WORK/original" >"$WORK/copy"
			cmp "$WORK/original" "$WORK/copy"
			was_forwarded_by xnat 100 "$OPENING"
		done
	done
}

# send_pings ADDRESS COUNT [OPTION...]: from C1, on the flow whose id is SPORT.
send_pings() {
	succeeds on C1 ping -nq -A -e "$SPORT" -c "$2" -w "$PATIENCE" "${@:3}" "$1"
}

# forwards_pings_by DATAPATH ADDRESS [OPTION...]: sets SPORT.
forwards_pings_by() {
	SPORT=$(fresh_port)
	send_pings "$2" 3
	flush_conntrack
	expect_forwarded_by "$1" "$QUESTIONS" send_pings "$2" $((QUESTIONS / 2)) "${@:3}"
}

flush_path_mtus() {
	tune "$1" ipv4.route.flush=1
	on "$1" ip -6 route flush cache
}

# gets_mtu_error ADDRESS MTU: C1's next echo on the flow, a byte larger, is refused.
gets_mtu_error() {
	local headers=28 said
	[[ $1 != *:* ]] || headers=48
	flush_path_mtus C1
	said=$(on C1 ping -n -e "$SPORT" -c 1 -W 2 -M "do" -s $(($2 - headers + 1)) "$1" 2>&1) || true
	echo "$said"
	[[ $said =~ From.*mtu\ ?=\ ?$2 ]]
}

# has_mtu ADDRESS MTU: XDP forwards packets of that size, and a larger one gets an
# ICMP error.
has_mtu() {
	local headers=28
	[[ $1 != *:* ]] || headers=48
	flush_path_mtus C1
	forwards_pings_by xdp "$1" -M "do" -s $(($2 - headers))
	gets_mtu_error "$@"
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
