# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The OpenWrt package's init script and firewall rule. R is set up as OpenWrt boots,
# with forwarding on and a forward chain laid out like firewall4's. procd is a mock.

readonly PACKAGE=$LIB/../../../packaging/openwrt/xnat

# firewall4 includes the files of chain-post/forward after the zones' rules.
# S2 is banned by a traffic rule.
boot() {
	tune R ipv4.ip_forward=1
	rules R <<-EOF
		table inet fw4 {
			chain forward_lan { oifname "wan0" accept; }
			chain forward_wan { ip saddr $S2 drop; oifname "wan0" drop; }
			chain forward {
				type filter hook forward priority filter; policy drop
				ct state vmap { established : accept, related : accept }
				iifname { "lan0", "lan1" } jump forward_lan
				iifname "wan0" jump forward_wan
				include "$(realpath "$PACKAGE")/*.nft"
			}
		}
	EOF
	cp "$LIB/../../../docs/examples/xnat.conf" "$WORK/xnat.conf"
}

# set_up LINE...: names the interfaces in the config file, and adds the lines.
set_up() {
	printf '%s\n' "lan = lan0" "wan = wan0" "mode = $MODE" "$@" >>"$WORK/xnat.conf"
}

# init FUNCTION: of the init script. It prints the command that procd would run.
init() {
	on R sh -c "
		procd_open_instance() { :; }
		procd_close_instance() { :; }
		procd_set_param() { [ \$1 != command ] || { shift && echo \"\$@\"; }; }
		. '$PACKAGE/xnat.init'
		PROG='$XNAT' CONFIG=$WORK/xnat.conf FLOWS=$WORK/saved/flows
		$1"
}

# Runs what `init start_service` asked of procd.
run_as_procd() {
	local command
	read -ra command <"$WORK/procd"
	run_xnat service "${command[0]}" "${command[@]:2}"
}

expect_nothing_leaves() {
	frame C1
	drain
	expect "LAN addresses on the WAN" "$(counted leaks)" -eq 0
}

quick nothing_leaves_before_the_start_or_after_the_stop
test_nothing_leaves_before_the_start_or_after_the_stop() {
	boot
	set_up
	init start_service >"$WORK/procd"
	expect_nothing_leaves
	run_as_procd
	talk C1 udp "$S1"
	# A second start leaves a running router alone.
	succeeds init start_service
	talk C1 tcp "$S1"
	succeeds init stop_service
	expect_nothing_leaves
}

test_nothing_leaves_after_a_load_by_hand_is_stopped() {
	boot
	load
	succeeds init stop_service
	expect_nothing_leaves
}

test_nothing_leaves_if_the_config_is_wrong() {
	boot
	set_up "no-such-setting = 1"
	exits 1 init start_service
	expect_nothing_leaves
}

# OpenWrt starts a service as it installs it, and stops it as it removes it.
test_installing_leaves_masquerade_working() {
	boot
	rules R <<<'add chain inet fw4 srcnat { type nat hook postrouting priority srcnat; }
		add rule inet fw4 srcnat oifname "wan0" masquerade'
	exits 1 init start_service
	ask C1 udp "$S1"
	succeeds init stop_service
	ask C1 tcp "$S1"
}

test_a_port_forward_passes_the_firewall() {
	boot
	set_up "forward = tcp:8080=$C1:80"
	serve C1 80
	init start_service >"$WORK/procd"
	run_as_procd
	talk S1 tcp "$W" dport=8080
	unanswered S2 tcp "$W" dport=8080
}
