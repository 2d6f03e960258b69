# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the benchmarks on the emulated board share: options, taps and the guest.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# shellcheck disable=SC2034 # The benchmarks read it.
readonly NS_PER_INSTRUCTION=4 LINE_RATE=148809

# LOAD: direction, bytes, frames in a burst, nanoseconds from one burst to the next
# (0 is line rate), the title. Lone frames come as often as full ones can.
declare -A traffic=(
	[bursts]='out 60 8 500000 60 bytes, bursts of 8'
	[bursts-in]='in 60 8 500000 60 bytes, bursts of 8, WAN to LAN'
	[alone]='out 60 1 123040 60 bytes, alone'
	[full]='out 1514 1 0 1514 bytes at line rate'
)

# Each row has twins, ROW-patched and ROW-pcnet. The others run on the stock natsemi.
add_driver_rows() {
	local row

	for row in "${!catalogue[@]}"; do
		catalogue[$row-patched]="${catalogue[$row]//generic/native}, patched driver"
		catalogue[$row-pcnet]="${catalogue[$row]}, pcnet"
	done
}
add_driver_rows

samples=5 packets=4000 loads=() other_rows=() other_loads=() boot_options=() tracing=
peers=xnat-bench-$$-board
board_pid='' kernel=6.1
board_xnat=$top/build/geode/xnat

# parse_arguments ARGUMENT...: narrows the caller's rows and loads. Its other_rows
# and other_loads are run only if they are named.
# shellcheck disable=SC2034 # The benchmarks read tracing.
parse_arguments() {
	local options load known="${loads[*]} ${other_loads[*]}"

	options=$(getopt -n "${0##*/}" -o s:l:n:h \
		-l samples:,loads:,packets:,shared-irq,trace,help -- "$@") || exit 2
	eval set -- "$options"
	while [[ $1 != -- ]]; do
		case $1 in
		-s | --samples) samples=$2 && shift ;;
		-l | --loads) IFS=, read -ra loads <<<"$2" && shift ;;
		-n | --packets) packets=$2 && shift ;;
		--shared-irq) boot_options=(--irq shared) ;;
		--trace) tracing=true ;;
		-h | --help) show_help ;;
		esac
		shift
	done
	shift
	require_numbers "$samples" "$packets"
	for load in "${loads[@]}"; do
		[[ " $known " == *" $load "* ]] || wrong_usage "no such load: $load"
	done
	require_rows "${rows[*]} ${other_rows[*]}" "$@"
	(($# == 0)) || rows=("$@")
}

load_title() { cut -d ' ' -f 5- <<<"${traffic[$1]}"; }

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
	require_programs ip gnuplot jq sysctl qemu-system-i386
	[[ -x $build/bench/board_meter ]] || die "nothing is built; run make bench-$1"
	results=$(new_results "$1")
	work=$(mktemp -d)
	trap clean_up EXIT
	mkfifo "$work/in" "$work/out"
	make_topology
}

driver_of() {
	if [[ $1 == *-@(patched|pcnet) ]]; then echo "${1##*-}"; else echo stock; fi
}

# run_guest ROW BOOT-OPTION... SCRIPT ARGUMENT...: waits until the script prints
# "ready". If it does not, $work/said has the guest's words.
run_guest() {
	local line

	ip netns exec "$peers" "$top/scripts/board/boot" --driver "$(driver_of "$1")" \
		--lan tap:lan --wan tap:wan --qmp "$work/qmp" --timeout 3600 --kernel "$kernel" \
		--append ipv6.disable=1 --file "$bench/router" "${boot_options[@]}" \
		"${@:2}" <"$work/in" >"$work/out" &
	board_pid=$!
	exec {to_board}>"$work/in" {from_board}<"$work/out"
	: >"$work/said"
	while read -r -t 300 -u "$from_board" line; do
		[[ $line != ready ]] || return 0
		echo "$line" | tee -a "$work/said" >&2
	done
	return 1
}

# board_boot LINKS ROW [BOOT-OPTION...]: a boot of its own, so that no row pays
# for another's modules.
board_boot() {
	local router=${2%-"$(driver_of "$2")"} xnat=none modules=() module
	local options=(--file "$build/bench/bare.bpf.o:/root/bare.bpf.o" "${@:3}")

	case $router in
	masquerade) modules=(nft_chain_nat nft_masq) ;;
	flowtable) modules=(nft_chain_nat nft_masq nft_flow_offload nf_flow_table_inet) ;;
	natd) modules=(tun) options+=(--file "$top/build/geode/bench/natd") ;;
	xnat-*) xnat=$board_xnat ;;
	esac
	for module in "${modules[@]}"; do
		options+=(--module "$module")
	done
	run_guest "$2" --xnat "$xnat" "${options[@]}" "$bench/guest" "$1" "$router"
}

board_start() {
	board_boot "$@" || die "the board could not set up row $2"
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

emulator_pid() { pgrep --ns "$board_pid" --nslist net '^qemu-system'; }

# steer COMMAND...: commands QEMU's monitor, and prints the guest's instructions.
# steer -n NIC: prints its counters.
steer() { "$build/bench/steer" "$work/qmp" "$@"; }

# run_meter NAME ARGUMENT...
run_meter() {
	in_peers "$build/bench/$1_meter" "$work/qmp" lan wan "${@:2}"
}

# An established flow is measured, so it is answered first.
establish_flow() { run_meter board answer 1 60 32 1 0; }

# play ROW LOAD [PACKETS]: prints the meter's report.
play() {
	local direction bytes burst period

	read -r direction bytes burst period _ <<<"${traffic[$2]}"
	# It could not finish one burst before the next.
	[[ $1 != natd || $burst == 1 ]] || period=$((2 * period))
	run_meter board "$(load_kind "$1" "$direction")" 1 "$bytes" "${3-$packets}" \
		"$burst" "$period"
}

# take_samples ROW LOAD COMMAND...: the command prints a meter's report. They are
# all kept, for `derive`.
take_samples() {
	local file before report after sample

	file=$(samples_file "$results" "$1" "$2")
	after=$(board_ask counters)
	for ((sample = 0; sample < samples; sample++)); do
		before=$after
		report=$("${@:3}")
		after=$(board_ask counters)
		record "$file" "$1" "${traffic[$2]%% *}" <<<"$before $report $after"
		echo "$report" >>"${file%.txt}.json"
	done
}

# derive ROW LOAD NAME EXPRESSION: makes the samples of column LOAD-NAME from the
# reports, by jq.
derive() {
	local file

	file=$(samples_file "$results" "$1" "$2")
	jq "$4" "${file%.txt}.json" >"$(samples_file "$results" "$1" "$2-$3")"
}

# figure median|best|highest ROW COLUMN
figure() { "$1" "$(samples_file "$results" "$2" "$3")"; }

# against ROW PEER COLUMN LIMIT SUBJECT: the row's cost against the peer's.
against() {
	verdict cost "$(samples_file "$results" "$1" "$3")" \
		"$(samples_file "$results" "$2" "$3")" "$4" "$5, emulated" "$(title_of "$2")"
}

# bound ROW COLUMN most|least LIMIT SUBJECT: of the median.
bound() {
	local file

	file=$(samples_file "$results" "$1" "$2")
	printf '\nTarget: %s, emulated, at %s %s: ' "$5" "$3" "$(grouped "$4")"
	if [[ ! -s $file ]]; then
		echo 'not measured in this run.'
		return
	fi
	awk -v way="$3" -v limit="$4" -v value="$(median "$file")" 'BEGIN {
		met = way == "most" ? value <= limit : value >= limit
		printf "**%s** (%.1f).\n", met ? "met" : "missed", value
	}'
}

print_conditions() {
	echo "Emulated instructions per packet of one flow;" \
		"samples a row: $samples, of $(grouped "$packets") packets each."
}

print_emulator() {
	echo "$(qemu-system-i386 --version | sed -n '1s/ emulator version \([^ ]*\).*/ \1/p')," \
		"Linux $(basename "$top/build/linux/$kernel"/lib/modules/*)," \
		"DP83816s${boot_options:+ on one interrupt line}."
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
