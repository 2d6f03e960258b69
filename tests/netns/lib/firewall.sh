# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# R's firewall, which the variant names:
#
#   open        no rules
#   stateful    drops by default and drops invalid packets; accepts established and
#               related packets, and whatever comes from a LAN
#   ctflush     the same, and conntrack is flushed once a flow is offloaded

# rules HOST: loads nftables rules from standard input.
rules() {
	on "$1" nft -f - || return
	[[ $1 != R ]] || await_recheck
}

# After a change to R's rules, so that no recheck falls into a later measurement.
await_recheck() {
	wait_for "the monitor to see the rules" ruleset_is_seen
}

ruleset_is_seen() {
	[[ -z $(pgrep --runstates D,R,S --exact xnat) ||
		$(on R "$XNAT" status -j 2>&1) != *'"running":true,'*'"has_seen_ruleset":false'* ]]
}

load_firewall() {
	local chain
	case $FIREWALL in
	open) return ;;
	stateful | ctflush) ;;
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

# permit input|forward MATCH: adds an accept rule, if the variant has a firewall.
permit() {
	[[ $FIREWALL == open ]] ||
		rules R <<<"add rule inet filter $1 $2 accept"
}

# Adds the rule that load asks for, which accepts the inbound packets that xnat
# marks.
permit_marked() {
	permit forward "meta mark & 0x10000000 != 0"
}

# forbid HOST HOOK MATCH: adds a drop rule in a separate table, so that it works in
# every variant.
forbid() {
	rules "$1" <<-EOF
		table inet forbidden {
			chain $2 { type filter hook $2 priority filter - 1; $3 drop; }
		}
	EOF
}

# dnat RULE: adds it to a NAT chain in R's prerouting hook.
dnat() {
	rules R <<-EOF
		table ip nat {
			chain prerouting { type nat hook prerouting priority dstnat; $1; }
		}
	EOF
}

masquerade() {
	rules R <<-EOF
		table ip nat {
			chain postrouting { type nat hook postrouting priority srcnat; oifname wan0 masquerade; }
		}
	EOF
}

# In the ctflush variants, empties R's conntrack table. An offloaded flow bypasses
# netfilter, so its entry expires after a minute; this saves the wait.
flush_conntrack() {
	[[ $FIREWALL != ctflush ]] || on R conntrack -F 2>/dev/null
}
