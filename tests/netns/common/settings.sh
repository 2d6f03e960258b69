# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the topics on settings share.

# Addresses that the ISP routes to R, which R need not have.
# shellcheck disable=SC2034 # For the topics.
readonly BLOCK=203.0.113.8/30 X1=203.0.113.8 X2=203.0.113.9

route_block() {
	configure G "route add $BLOCK via $W"
}

# load_with_mark_rule [OPTION...]: loads, and adds to the firewall the rule that
# load prints.
load_with_mark_rule() {
	load "$@"
	[[ $OUT$ERR =~ (meta mark [^$'\n']*)\ accept ]] ||
		fail "load printed no rule for the firewall: $OUT$ERR"
	permit forward "${BASH_REMATCH[1]}"
}

# reaches HOST udp|tcp ADDRESS PORT SERVER: SERVER answers on an offloaded flow, and
# sees the host's own address.
reaches() {
	talk "$1" "$2" "$3" "dport=$4"
	expect "who answers $1 at $2 $3:$4" "${ANSWER%:*}" = "$5 ${!1}"
}

# seen_from HOST SERVER-ADDRESS ADDRESS: on an offloaded UDP flow, the server sees
# the host as ADDRESS.
seen_from() {
	talk "$1" udp "$2"
	expect_match "$1 as $2 sees it" "$ANSWER" " $3:"
}

# watch_forwarding MATCH: counts the matching packets in R's forward hook, in a
# separate table. seen_forwarding prints the count.
watch_forwarding() {
	rules R <<-EOF
		table inet observer
		delete table inet observer
		table inet observer {
			chain forward { type filter hook forward priority filter - 2; $1 counter; }
		}
	EOF
}

seen_forwarding() {
	[[ $(on R nft list table inet observer) =~ packets\ ([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}
