# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What arrives at the hosts, observed without xnat's help.

LEAKS_EXPECTED=
declare -A COUNTING_HOST=()

# Prints the interface on which a host receives from R.
device_of() {
	if [[ $1 == G ]]; then echo isp; else echo eth0; fi
}

# count NAME HOST[:DEVICE] MATCH...: counts the frames that reach the host and
# fit any of the nftables matches. The count outlives the interface, and several
# devices of a host may add to it.
count() {
	local match chain host=${2%:*} device=${2#*:}
	[[ $2 == *:* ]] || device=$(device_of "$host")
	chain="netdev watch seen_$1_$device"
	COUNTING_HOST[$1]=$host
	{
		echo "add table netdev watch"
		echo "add counter netdev watch seen_$1"
		echo "add chain $chain { type filter hook ingress device $device priority 0; }"
		echo "flush chain $chain"
		for match in "${@:3}"; do
			echo "add rule $chain $match counter name seen_$1 accept"
		done
	} | rules "$host"
}

# counted NAME
counted() {
	local listing
	listing=$(on "${COUNTING_HOST[$1]}" nft list counter netdev watch "seen_$1")
	[[ $listing =~ packets\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# expect_count NAME N: waits for the count to reach N, and fails if it is higher.
expect_count() {
	wait_for "$2 of $1" yields -ge "$2" counted "$1"
	expect "frames counted as $1" "$(counted "$1")" -eq "$2"
}

# watch_wan DEVICE: counts the leaks that arrive on that device of G. A leak is a
# LAN address in the IP header or in the header that an ICMP error quotes, or the
# source 0.0.0.0 from anything but a DHCP client.
watch_wan() {
	local error="icmp type { 3, 11, 12 }"
	count leaks "G:$1" "ip "{s,d}"addr 192.168.0.0/16" \
		"$error @th,"{160,192}",16 0xc0a8" \
		"ip saddr 0.0.0.0 ip protocol != udp" \
		"ip saddr 0.0.0.0 udp sport != 68"
}

# For the cases in which LAN addresses belong on the WAN.
allow_leaks() {
	LEAKS_EXPECTED=yes
}

# kernel_count HOST REGEX: the sum of the counters of nstat(8) that match.
kernel_count() {
	on "$1" nstat -asz |
		awk -v name="^($2)\$" '$1 ~ name { sum += $2 } END { print sum + 0 }'
}

# bad_checksums HOST
bad_checksums() {
	kernel_count "$1" '.*InCsumErrors'
}

expect_clean_wire() {
	local host
	[[ $LEAKS_EXPECTED ]] ||
		expect "LAN addresses on the WAN" "$(counted leaks)" -eq 0
	for host in C1 C2 C3 G S1 S2; do
		expect "bad checksums at $host" "$(bad_checksums "$host")" -eq 0
	done
	# Cases send R bad IP headers, but never a bad checksum above that.
	expect "bad checksums at R" \
		"$(kernel_count R '(Tcp|Udp|Icmp)6?InCsumErrors')" -eq 0
}

# capture NAME HOST COUNT FILTER: records the next COUNT frames that reach the
# host and fit the tcpdump filter.
capture() {
	need tcpdump
	spawn "$1" "$2" timeout "$((3 * PATIENCE))" tcpdump -Z root -p -Q in \
		--immediate-mode -s 2048 -i "$(device_of "$2")" -c "$3" \
		-w "$WORK/$1.pcap" "$4"
	await_output "$1" listening
}

# captured NAME OPTION...: waits for them all, and decodes them into OUT.
captured() {
	finish "$1"
	succeeds tcpdump -Z root -nt -r "$WORK/$1.pcap" "${@:2}"
	expect_no_match "checksums in $1" "$OUT" 'bad (udp )?cksum|incorrect|wrong'
}
