# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The kernel's conntrack helpers, with vsftpd, dnsmasq's TFTP server, curl and tftp.
# The tests apply only the commands that load and doctor print.

# shellcheck source=tests/netns/common/remedies.sh
source "$LIB/../common/remedies.sh"

readonly FILES=$WORK/files

assign_helpers() {
	rules R <<-EOF || skip "this kernel has no FTP and TFTP helpers"
		table inet assign {
			ct helper ftp { type "ftp" protocol tcp; }
			ct helper tftp { type "tftp" protocol udp; }
			chain prerouting {
				type filter hook prerouting priority filter
				tcp dport 21 ct helper set "ftp"
				ct helper set udp dport map { 69 : "tftp" }
			}
		}
	EOF
}

# serve_files HOST
serve_files() {
	need vsftpd dnsmasq curl tftp
	mkdir -m 755 "$FILES" "$WORK/empty"
	head -c 20000 /dev/urandom >"$FILES/file"
	printf '%s\n' listen=YES anonymous_enable=YES "anon_root=$FILES" \
		"secure_chroot_dir=$WORK/empty" connect_from_port_20=YES seccomp_sandbox=NO \
		isolate=NO isolate_network=NO >"$WORK/vsftpd.conf"
	spawn "ftp-$1" "$1" vsftpd "$WORK/vsftpd.conf"
	spawn "tftp-$1" "$1" dnsmasq --no-daemon --conf-file=/dev/null --port=0 \
		--enable-tftp "--tftp-root=$FILES"
	await_listener "$1" 21
	await_listener "$1" 69
}

# fetch HOST ADDRESS CURL-OPTION...: by FTP.
fetch() {
	rm -f "$WORK/copy"
	succeeds on "$1" curl -sS --noproxy '*' -m "$PATIENCE" -o "$WORK/copy" "${@:3}" "ftp://$2/file"
	cmp "$FILES/file" "$WORK/copy"
}

# transfers_work HOST ADDRESS: active FTP by PORT and by EPRT, passive FTP, and TFTP.
transfers_work() {
	fetch "$1" "$2" --ftp-port - --disable-eprt
	fetch "$1" "$2" --ftp-port -
	fetch "$1" "$2" --disable-epsv --no-ftp-skip-pasv-ip
	rm "$WORK/copy"
	succeeds on "$1" timeout "$PATIENCE" tftp -m binary "$2" -c get file "$WORK/copy"
	cmp "$FILES/file" "$WORK/copy"
}

# A busy connection with a helper, for longer than xnat takes to offload one of netfilter's.
expect_helper_keeps_its_flow() {
	serve S2 21
	stream control C1 tcp "$S2" dport=21
	start_measuring
	moving 120 control
	expect_in_kernel 200
	stop control
}

quick with_the_rule_that_load_prints
variants with_the_rule_that_load_prints native-stateful
test_with_the_rule_that_load_prints() {
	assign_helpers
	serve_files S1
	load
	local printed=$ERR
	exits 30 on C1 curl -sS --noproxy '*' -m "$PATIENCE" --ftp-port - "ftp://$S1/file"
	follow_remedy helper-needs-nat
	expect_match "load" "$printed" "tcp:21,udp:69"
	grep -qF -- "$REMEDY" <<<"$printed" || fail "load did not print $REMEDY"
	load
	expect "warnings" "$ERR" = ""
	expect_no_finding masquerade

	transfers_work C1 "$S1"
	expect_helper_keeps_its_flow
	talk C1 tcp "$S1"
}

variants with_trust_and_deny_in tc-stateful
test_with_trust_and_deny_in() {
	assign_helpers
	serve_files S1
	load --trust "$C1" --deny-in --nat-from private --no-nat-to "$S2"
	follow_remedy helper-needs-nat helper-bypassed helper-denied
	transfers_work C1 "$S1"
	talk C1 udp "$S1"
}

variants routed native-stateful
test_routed() {
	allow_leaks
	route_lans_from_wan
	assign_helpers
	serve_files S1
	load --no-nat
	expect_match "load" "$ERR" "--keep-in-kernel tcp:21,udp:69"
	follow_remedy helper-bypassed
	expect_no_finding helper-needs-nat
	transfers_work C1 "$S1"
	expect_helper_keeps_its_flow
	talk C1 tcp "$S1"
}

variants rules_by_port native-stateful
test_rules_by_port() {
	need iptables-nft
	on R iptables-nft -t raw -A PREROUTING -p tcp --dport 21 -j CT --helper ftp
	on R iptables-nft -t raw -A PREROUTING -p udp --dport 69 -j CT --helper tftp
	serve_files C1
	load --forward "tcp:21=$C1"
	expect_findings helper-needs-nat helper-forward

	on R iptables-nft -t nat -A POSTROUTING -o wan0 -p tcp --dport 21 -j MASQUERADE
	on R iptables-nft -t nat -A POSTROUTING -o wan0 -p udp --dport 69 -j MASQUERADE
	on R iptables-nft -t nat -A PREROUTING -i wan0 -p tcp --dport 21 -j DNAT --to "$C1"
	permit forward "ct status dnat"
	succeeds xnat forward del tcp:21
	load
	expect "warnings" "$ERR" = ""
	expect_no_finding masquerade helper-needs-nat helper-forward
	fetch S1 "$W" --disable-epsv --no-ftp-skip-pasv-ip
}
