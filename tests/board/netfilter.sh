# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# xnat beside netfilter on the running board, which must boot with NETFILTER_OPTIONS.
: "${work:?}" "${client:?}" "${server:?}" "${udp_flows:?}"

# shellcheck disable=SC2034 # For start_board.
NETFILTER_OPTIONS=(--module nft_ct --module nft_chain_nat --module nft_masq
	--module nf_conntrack_netlink --file tests/bench/firewall.nft:/root/firewall.nft)

start_firewall() {
	board "nft -f /root/firewall.nft && sysctl -qw net.ipv4.ip_forward=1"
}

masquerade() {
	board "nft 'table ip nat { chain out { type nat hook postrouting priority srcnat;" \
		"oifname eth1 masquerade random; }; }'"
}

# With random ports, the server sees whether a flow is still the same.
moves_in_and_out() {
	board xnat unload
	start_firewall
	masquerade
	open_flows 40 >"$work/first"
	expect_json "$(board xnat load -j eth0 eth1)" '.taken_over == 40'
	board nft delete table ip nat
	open_flows 40 | cmp - "$work/first"
	masquerade
	expect_json "$(board xnat unload -j)" '.handed_over == 40'
	open_flows 40 | cmp - "$work/first"
	board "xnat load eth0 eth1 && nft delete table ip nat"
}

is_cut_off() {
	! lan timeout 1 "$udp_flows" ask "$server" 7000 "$client" 10000 1 1
}

ban_reaches_a_flow() {
	lan "$udp_flows" ask "$server" 7000 "$client" 10000 1 20 >/dev/null
	expect_json "$(board xnat flows -j --port 10000)" '.[0].carrier == "xdp"'
	board nft insert rule inet firewall forward ip saddr "$client" drop
	wait_for "the ban" is_cut_off
	lan "$udp_flows" ask "$server" 7000 192.168.1.11 10010 1 20 >/dev/null
	expect_json "$(board xnat flows -j --port 10010)" '.[0].carrier == "xdp"'
}
