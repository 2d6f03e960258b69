# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the benchmarks on the emulated board share: options, taps and the guest.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

samples=5 packets=4000
peers=xnat-bench-$$-board
board_pid=
board_xnat=$top/build/geode/xnat

# parse_arguments ARGUMENT...: narrows the caller's rows and sizes.
parse_arguments() {
	local options

	options=$(getopt -n "${0##*/}" -o s:b:n:c:h \
		-l samples:,bytes:,packets:,cpu:,help -- "$@") || exit 2
	eval set -- "$options"
	while [[ $1 != -- ]]; do
		case $1 in
		-s | --samples) samples=$2 ;;
		-b | --bytes) IFS=, read -ra sizes <<<"$2" ;;
		-n | --packets) packets=$2 ;;
		-c | --cpu) cpu=$2 ;;
		-h | --help) show_help ;;
		esac
		shift 2
	done
	shift
	require_numbers "$samples" "$packets" "${sizes[@]:-}"
	require_rows "${rows[*]}" "$@"
	(($# == 0)) || rows=("$@")
}

in_peers() { ip netns exec "$peers" "$@"; }

make_topology() {
	local tap

	ip netns add "$peers"
	in_peers sysctl -qew net.ipv6.conf.default.disable_ipv6=1
	for tap in lan wan; do
		in_peers ip tuntap add "$tap" mode tap
		in_peers ip link set "$tap" up
	done
}

clean_up() {
	if [[ $board_pid ]] && kill "$board_pid" 2>/dev/null; then
		wait "$board_pid" || true
	fi
	[[ ! -e /run/netns/$peers ]] || ip netns delete "$peers"
	rm -rf "$work"
}

# prepare NAME: the benchmark's results directory, and the taps.
prepare() {
	((EUID == 0)) || die 'network namespaces need root'
	require_programs ip gnuplot jq pgrep sysctl taskset chrt qemu-system-i386
	[[ -x $build/bench/board_meter ]] || die "nothing is built; run make bench-$1"
	results=$(new_results "$1")
	work=$(mktemp -d)
	trap clean_up EXIT
	mkfifo "$work/in" "$work/out"
	make_topology
}

# board_boot LINKS ROW [BOOT-OPTION...]: a boot of its own, so that no row pays
# for another's modules. If it fails, $work/said has the guest's words.
board_boot() {
	local xnat=none modules=() module line
	local options=(--lan tap:lan --wan tap:wan --qmp "$work/qmp" --timeout 3600
		--append ipv6.disable=1 --file "$bench/router"
		--file "$build/bench/bare.bpf.o:/root/bare.bpf.o" "${@:3}")

	case $2 in
	masquerade) modules=(nft_chain_nat nft_masq) ;;
	flowtable) modules=(nft_chain_nat nft_masq nft_flow_offload nf_flow_table_inet) ;;
	natd) modules=(tun) options+=(--file "$top/build/geode/bench/natd") ;;
	xnat-*) xnat=$board_xnat ;;
	esac
	for module in "${modules[@]}"; do
		options+=(--module "$module")
	done

	ip netns exec "$peers" "$top/scripts/board/boot" --xnat "$xnat" \
		"${options[@]}" "$bench/guest" "$1" "$2" <"$work/in" >"$work/out" &
	board_pid=$!
	exec {to_board}>"$work/in" {from_board}<"$work/out"
	: >"$work/said"
	while read -r -t 300 -u "$from_board" line; do
		if [[ $line == ready ]]; then
			take_turns "$(emulator_pid)"
			return
		fi
		echo "$line" | tee -a "$work/said" >&2
	done
	return 1
}

board_start() {
	board_boot "$@" || die "the board could not set up row $2"
}

emulator_pid() {
	pgrep --ns "$board_pid" --nslist net ^qemu-system || die 'the emulator is gone'
}

# board_ask REQUEST: one of the router script's, whose answer is a line of JSON.
board_ask() {
	local line

	echo "$1" >&"$to_board"
	read -r -t 300 -u "$from_board" line || die 'the board does not answer'
	[[ $line == '{'* ]] || die "the board says: $line"
	echo "$line"
}

board_stop() {
	echo stop >&"$to_board"
	board_wait || die 'the board did not stop cleanly'
}

board_wait() {
	local pid=$board_pid

	board_pid=
	exec {to_board}>&- {from_board}<&-
	wait "$pid"
}

# steer COMMAND...: commands QEMU's monitor, and prints the instruction count.
steer() { "$build/bench/steer" "$work/qmp" "$@"; }
instructions() { "$build/bench/steer" "$work/qmp"; }

# run_meter NAME ARGUMENT...
run_meter() {
	in_peers taskset -c "$cpu" chrt -f 1 \
		"$build/bench/$1_meter" "$work/qmp" lan wan "${@:2}"
}

# take_flow_samples ROW BYTES out|in: of an established flow, so it is answered first.
take_flow_samples() {
	local column=$2-bytes before report after sample

	[[ $3 == out ]] || column+=-in
	run_meter board answer 1 "$2" 32 >/dev/null
	after=$(board_ask counters)
	for ((sample = 0; sample < samples; sample++)); do
		before=$after
		report=$(run_meter board "$(load_kind "$1" "$3")" 1 "$2" "$packets")
		after=$(board_ask counters)
		record "$(samples_file "$results" "$1" "$column")" "$1" "$3" \
			<<<"$before $report $after"
	done
}

print_conditions() {
	echo "Emulated instructions per packet of one flow;" \
		"samples a row: $samples, of $(grouped "$packets") packets each."
}

print_emulator() {
	echo "$(qemu-system-i386 --version | sed -n '1s/ emulator version \([^ ]*\).*/ \1/p')," \
		"Linux $(basename "$top"/build/sysroot/lib/modules/*)."
}

# finish: prints and keeps what the caller's print_tables writes.
finish() {
	{
		print_conditions
		print_emulator
		print_tables
	} | tee "$results/tables.md"
	echo "The samples are in $results" >&2
}
