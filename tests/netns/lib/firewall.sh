# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# R's firewall, which the variant names:
#
#   open        no rules
#   stateful    the usual stateful ruleset
#   forgetful   the same, and conntrack forgets each flow once it is carried

# rules HOST: loads nftables rules from standard input.
rules() {
	on "$1" nft -f -
}

raise_firewall() {
	local chain
	case $FIREWALL in
	open) return ;;
	stateful | forgetful) ;;
	*) fail "no such firewall: $FIREWALL" ;;
	esac
	for chain in input forward; do
		cat <<-EOF
			table inet filter {
				chain $chain {
					type filter hook $chain priority filter; policy drop
					ct state invalid drop
					ct state established,related accept
					iifname { "lo", "lan0", "lan1" } accept
				}
			}
		EOF
	done | rules R
}

# permit input|forward MATCH: a hole in the firewall, if there is one.
permit() {
	[[ $FIREWALL == open ]] ||
		rules R <<<"add rule inet filter $1 $2 accept"
}

# The one rule that load asks for, for packets that xnat lets in unasked.
permit_marked() {
	permit forward "meta mark & 0x10000000 != 0"
}

# forbid HOST HOOK MATCH: drops in a table of its own, whatever the firewall.
forbid() {
	rules "$1" <<-EOF
		table inet forbidden {
			chain $2 { type filter hook $2 priority filter - 1; $3 drop; }
		}
	EOF
}

# Stands in for the minute after which conntrack forgets a carried flow.
forget() {
	[[ $FIREWALL != forgetful ]] || on R conntrack -F 2>/dev/null
}
