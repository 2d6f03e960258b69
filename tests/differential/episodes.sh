# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # generate has the variables.
#
# The episodes that generate chooses from. Each prints a few steps.

# new_flow PROTOCOL FROM TO [KIND]: sets FLOW to its name.
new_flow() {
	FLOW=${4-$1}$((++flow_count))
	echo "$1 $FLOW from=$2 to=$3"
}

# private_flow PROTOCOL HOST TO [KIND]: from a port that nothing else uses.
private_flow() {
	new_flow "$1" "$2:$((++private_port))" "${@:3}"
}

# end_flow FLOW
end_flow() {
	local how side
	pick how close reset
	pick side client server
	[[ $1 != tcp* ]] || echo "$how $1 by=$side"
}

# shared_flow PROTOCOL FROM TO [KIND]: one that later episodes can use. It takes over
# from any other with its tuple.
shared_flow() {
	local tuple="$1 $2 $3"
	if [[ ${flow_of[$tuple]-} ]]; then
		end_flow "${flow_of[$tuple]}"
	else
		tuples+=("$tuple")
	fi
	new_flow "$@"
	flow_of+=(["$tuple"]=$FLOW)
}

# pick_flow PATTERN: sets TUPLE and FLOW to those of an open flow whose tuple matches.
pick_flow() {
	local tuple matching=()
	for tuple in "${tuples[@]}"; do
		# shellcheck disable=SC2053 # The pattern is meant as one.
		[[ $tuple != $1 ]] || matching+=("$tuple")
	done
	((${#matching[@]})) || return
	pick TUPLE "${matching[@]}"
	FLOW=${flow_of[$TUPLE]}
}

# pick_direction VARIABLE: for FLOW. The kernel answers a ping by itself.
pick_direction() {
	if [[ $FLOW == ping* ]]; then pick "$1" send; else pick "$1" send reply; fi
}

# Leaves FLOW unanswered, or takes it far enough to be offloaded.
warm_up() {
	local rounds
	pick rounds 0 1 3 3
	if [[ $FLOW == ping* ]] || ((rounds == 0)); then
		printf 'send %s\n' "$FLOW" "$FLOW"
	else
		echo "talk $FLOW $rounds"
	fi
}

episode_plain() {
	private_flow udp C1 S1:7
	echo "talk $FLOW 20"
}

episode_open() {
	local protocol client server offset port
	pick protocol udp udp tcp tcp ping
	pick client "${clients[@]}" "${clients[@]}" R
	pick server S1 "${servers[@]}"
	pick port 7 7 7 7 53 9
	draw offset 2
	[[ $protocol != ping ]] || port=0
	shared_flow "$protocol" "$client:$((shared_port + offset))" "$server:$port"
	warm_up
}

episode_use() {
	local direction size tos
	pick_flow '*' || return 0
	pick_direction direction
	if [[ $TUPLE == tcp* ]]; then
		pick size 1 1460 20000 300000
		echo "$direction $FLOW size=$size"
	else
		pick size 40 1252 1373 1472 1473 4000 9000
		pick tos 0 0 0xb8 0x02
		echo "$direction $FLOW size=$size tos=$tos"
	fi
}

# An IP ID comes again only after a whole datagram. After a loss, any reassembly
# mixes the two datagrams, as chance has it.
episode_fragments() {
	local count direction order id
	for count in 1 2 3; do
		pick_flow 'udp*' || return 0
		pick_direction direction
		pick order 123 132 213 231 312 321 12 13 23 31 2
		pick id 1 2
		((${#order} == 3)) || id=$((++lost_id))
		echo "$direction $FLOW size=$((2000 + 300 * count)) order=$order id=$id"
	done
}

episode_error() {
	local direction cause
	pick_flow '[up]*' || return 0
	pick_direction direction
	pick cause ttl=1 ttl=2 ttl=3 "size=1472 df=1" "size=1300 df=1" closed
	if [[ $cause != closed ]]; then
		echo "$direction $FLOW $cause"
	elif [[ $TUPLE == udp* ]]; then
		printf '%s\n' "close $FLOW" "reply $FLOW" "send $FLOW"
	fi
}

episode_inbound() {
	local protocol server port offset
	pick protocol udp tcp
	pick server S1 S2
	pick port 8080 8080 8081 8081 22
	draw offset 2
	if one_in 5; then
		private_flow "$protocol" "$server" "${wan_to[$server]}:999" unsolicited
		echo "send $FLOW"
	else
		shared_flow "$protocol" "$server:$((shared_port + offset))" \
			"${wan_to[$server]}:$port"
		warm_up
	fi
}

# Between two LANs, to the router, and out from the port that a forward leads to.
episode_local() {
	local protocol client
	pick protocol udp tcp
	pick client C1 C2
	if [[ ${clients[*]} == *C3 ]] && one_in 2; then
		shared_flow "$protocol" "C3:$shared_port" "$client:80"
	elif one_in 2; then
		shared_flow "$protocol" "$client:$shared_port" LAN:22
	else
		shared_flow udp "$client:80" S1:7
	fi
	warm_up
}

# Conntrack sees no more of an offloaded flow, and forgets it within minutes.
episode_aged() {
	local protocol
	pick protocol udp udp tcp
	shared_flow "$protocol" "C1:$((++private_port))" S1:7
	printf '%s\n' "talk $FLOW 3" "age $protocol $private_port"
}

episode_hairpin() {
	local protocol client
	pick protocol udp tcp
	pick client "${clients[@]}"
	private_flow "$protocol" "$client" W:8080 hairpin
	printf '%s\n' "talk $FLOW 3" "send $FLOW size=3000" "reply $FLOW size=3000" \
		"close $FLOW"
}

episode_stranger() {
	local client stranger
	pick client "${clients[@]}"
	pick stranger S1:999 S2:7
	private_flow udp "$client" S1:7
	printf '%s\n' "talk $FLOW 2" "reply $FLOW from=$stranger" "talk $FLOW 1"
}

# R's socket is moved off a host's tuple, and then R binds the port that it was moved to.
episode_router_rebinds() {
	local moved
	private_flow udp C1 S1:7
	echo "talk $FLOW 2"
	new_flow udp "R:$private_port" S1:7
	moved=$FLOW
	echo "talk $moved 1"
	new_flow udp "R:$moved" S1:7
	printf 'talk %s 1\n' "$FLOW" "$moved"
}

episode_reuse_tuple() {
	local protocol from to
	pick_flow 'tcp*' || return 0
	read -r protocol from to <<<"$TUPLE"
	shared_flow "$protocol" "$from" "$to"
	warm_up
}

# A disturbance that must cost no packet.
episode_nudge() {
	local step
	pick step "unrelated_route $episode" "unrelated_route $episode" flush_neighbours \
		flush_neighbours
	! one_in 12 || step=reload
	if [[ $step != reload ]] && one_in 2; then
		printf '%s\n' pause_monitor "$step"
		episode_open
		episode_use
		echo resume_monitor
	else
		echo "$step"
	fi
	episode_use
}

# masquerade forgets a WAN's flows with its link or address, and only those that had
# kept their own ports find them again. So the flows that share ports end here.
retire_shared_flows() {
	local tuple
	for tuple in "${tuples[@]}"; do
		end_flow "${flow_of[$tuple]}"
	done
	tuples=() flow_of=()
	shared_port=$((shared_port + 10))
}

# print_upheaval KIND SERVER
print_upheaval() {
	local number
	case $1 in
	renumber_wan)
		pick number 2 2 77 78
		echo "renumber_wan $number"
		;;
	replace_gateway) echo "replace_gateway $((episode + 10))" ;;
	route)
		if [[ ${wan_to[$2]} == W ]]; then wan_to[$2]=W2; else wan_to[$2]=W; fi
		echo "route $2 ${wan_to[$2]}"
		;;
	*) echo "$1" ;;
	esac
}

# A disturbance that loses packets. A UDP and a TCP flow live through it.
episode_upheaval() {
	local kind client=C1 server=S1 device=wan0 protocol flow flows=()
	pick kind "${upheavals[@]}"
	[[ $kind != remake_lan ]] || client=C3 device=lan1
	retire_shared_flows
	for protocol in udp tcp; do
		private_flow "$protocol" "$client" "$server:7"
		echo "talk $FLOW 3"
		flows+=("$FLOW")
	done
	! one_in 2 || echo pause_monitor
	print_upheaval "$kind" "$server"
	! one_in 2 || printf 'blurt %s\n' "${flows[@]}"
	echo "catch_up $device"
	for flow in "${flows[@]}"; do
		printf '%s\n' "recover $flow via=${wan_to[$server]}" "talk $flow 2"
	done
	end_flow "$FLOW"
}
