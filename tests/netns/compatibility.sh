# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A program written against the last release still works. That release and this
# xnat get the same settings and the same traffic, and every name that the release
# shows must still be there: verbs, flags, config keys, JSON fields with their
# types, counters, metrics and maps. This xnat may add more.

# shellcheck source=tests/netns/common/links.sh
source "$LIB/../common/links.sh"
# shellcheck source=tests/netns/common/settings.sh
source "$LIB/../common/settings.sh"

readonly LAST_RELEASE=4
readonly SETTINGS=(--wait --poll wan0 --max-flows 4096 --max-flows-per-host 1000
	--udp-timeout 90 --tcp-timeout 1h --tcp-transitory-timeout 2m --icmp-timeout 50
	--no-mss-clamp --keep-in-kernel udp:5060 --outside-address "$W"
	--outside-ports 1024-65535 --nat-from private --no-nat-to 10.0.0.0/8
	--filtering address --forward "tcp:8080=$C1:7,from=$S1,for=1h"
	--map-address "$X1=$C2" --map-protocol "gre=$C1" --default-host "$C3_BRIDGED"
	--deny-in --allow-in tcp:22 --mark 0x100)

# The bridge and IPv6 bring in more maps. The shaper gives status a note, and the
# spare interface gives it one that xnat was not given.
prepare_router() {
	build_bridge
	serve C1
	tune R ipv6.conf.all.forwarding=1
	on R tc qdisc add dev lan1 root tbf rate 5mbit burst 10k latency 200ms
	configure R "link add spare up type veth peer spare-peer" \
		"address add 172.16.0.1/24 dev spare"
}

# Other cases have maps of the same names, so these are found through the programs.
map_names() {
	local id
	for id in $(query status '.programs[].id'); do
		bpftool -j prog show id "$id"
	done | jq -r '.map_ids[] | "map show id \(.)"' | bpftool -j batch file - |
		jq -r '.[].output.name | select(startswith("xnat_"))'
	# These exist only with a GRE device, which not every kernel has.
	grep -aowE 'xnat_tunnel(s|_ids)' "$XNAT"
}

# record BINARY DIRECTORY: saves what each verb prints, in a file named for the verb.
record() {
	local XNAT=$1 to=$2 verb
	mkdir "$to"
	xnat --help >"$to/help"
	xnat -j --version >"$to/version.json"
	xnat load -j --mode "$MODE" "${SETTINGS[@]}" "${INTERFACES[@]}" >"$to/load.json"
	watch_events events -j
	stream outbound C1 udp "$S1"
	stream inbound S1 tcp "$W" dport=8080
	flowing_at_best outbound inbound

	for verb in status stats flows hosts forward showconf; do
		xnat "$verb" -j >"$to/$verb.json"
	done
	xnat top -j --count 2 --interval 1 >"$to/top.json"
	xnat metrics >"$to/metrics"
	xnat showconf >"$to/config"
	xnat check -j "$to/config" >"$to/check.json"
	map_names >"$to/maps"
	stop outbound inbound

	xnat save -j "$to/saved" >"$to/save.json"
	xnat flush -j >"$to/flush.json"
	await_output events '"close"'
	stop events
	output events >"$to/events.json"
	xnat restore -j "$to/saved" >"$to/restore.json"

	# This fault has an interface and a command, and so every field of a finding.
	tune R ipv4.conf.br0.forwarding=0
	exits 1 xnat doctor -j
	echo "$OUT" >"$to/doctor.json"
	tune R ipv4.conf.br0.forwarding=1
	xnat unload -j >"$to/unload.json"
	wait_for "the monitor to end" no_monitor
}

# names_in FILE: prints a line for each name in a file that `record` saved. The
# counters' names are JSON fields of stats. A metric's label includes its value,
# unless that is the version.
names_in() {
	case ${1##*/} in
	help)
		sed -nE 's/^  ([a-z]+).*/verb \1/p' "$1"
		sed -nE 's/^  (-.), .*/flag \1/p' "$1"
		sed -nE 's/^  (-., )?(--[a-z-]+).*/flag \2/p' "$1"
		;;
	config) sed -nE 's/^([a-z-]+).*/key \1/p' "$1" ;;
	maps) sed 's/^/map /' "$1" ;;
	metrics)
		sed -nE 's/^# TYPE /metric /p' "$1"
		sed -nE 's/version="[^"]*"/version/; s/^([a-z_]+)\{(.*)\} .*/\1 \2/p' "$1" |
			awk '{ n = split($2, labels, ","); while (n) print "label", $1, labels[n--] }'
		;;
	*.json)
		jq -r --arg verb "$(basename "$1" .json)" 'path(..) as $path |
			($path | map(if type == "number" then "[]" else ".\(.)" end) | add) as $name |
			"json \($verb)\($name // "") \(getpath($path) | type)"' "$1"
		;;
	esac | sort -u
}

# missing_from FILE: prints the names that only the release's file of that name has.
missing_from() {
	local old new
	old=$(names_in "$WORK/old/${1##*/}")
	new=$(names_in "$1")
	expect "names in the release's ${1##*/}" "$old" != ""
	comm -23 <(echo "$old") <(echo "$new")
}

# notices FILE SED-SCRIPT REGEX: such a change to this xnat's output would be found.
notices() {
	sed -E "$2" "$WORK/new/$1" >"$WORK/$1"
	expect_match "names missing after '$2'" "$(missing_from "$WORK/$1")" "$3"
}

test_released_names_remain() {
	local file missing
	need bpftool
	need_release "$LAST_RELEASE"
	prepare_router
	record "$OLD_XNAT" "$WORK/old"
	record "$XNAT" "$WORK/new"
	missing=$(for file in "$WORK"/new/{help,config,maps,metrics,*.json}; do
		missing_from "$file"
	done)
	expect "released names that are gone" "$missing" = ""

	# The release's config file and saved flows still load.
	succeeds xnat load -c "$WORK/old/config"
	succeeds xnat restore -j "$WORK/old/saved"
	expect "flows restored" "$(jq .restored <<<"$OUT")" -ge 1

	# The comparison can fail, for each kind of name.
	notices help 's/^  flush/  clear/' '^verb flush$'
	notices help 's/--stateless/--no-state/' '^flag --stateless$'
	notices config 's/^deny-in/drop-in/' '^key deny-in$'
	notices flows.json 's/"carrier"/"path"/g' '^json flows\[\].carrier string$'
	notices status.json 's/"max": ?([0-9]+)/"max":"\1"/' '^json status.flows.max number$'
	notices stats.json 's/xdp_no_gate/xdp_no_demux/' '^json stats.outcomes.xdp_no_gate '
	notices metrics 's/xnat_monitor_up/xnat_up/' '^metric xnat_monitor_up gauge$'
	notices metrics 's/carrier=/path=/' '^label xnat_packets_total carrier="xdp"$'
	notices maps 's/xnat_halves/xnat_tuples/' '^map xnat_halves$'
}
