# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Tracing each instruction that the emulated board runs. It needs emulator.sh.

# read_symbols REQUEST
read_symbols() {
	echo "$1" >&"${to_board:?}"
	timeout 300 sed '/^end$/Q' <&"${from_board:?}" || die 'the board does not list its symbols'
}

# The board must have been booted with nokaslr.
prepare_trace() {
	[[ -s ${work:?}/kernel ]] || read_symbols kernel_symbols >"$work/kernel"
	read_symbols symbols | sort - "$work/kernel" >"$work/symbols"
}

# trace FILE PACKETS COMMAND...: the command prints a meter's report, and so does
# this. FILE gets each function's instructions for so many of its packets.
trace() {
	local report start end

	board_ask settle >/dev/null
	start=$(steer "logfile $work/trace" 'singlestep on' 'log exec,nochain')
	report=$("${@:3}")
	end=$(steer 'log none' 'singlestep off' "logfile $work/no-trace")
	awk -f "${bench:?}/split.awk" -v counted=$((end - start)) \
		-v packets="$(jq "(.translated + .untranslated) / $2" <<<"$report")" \
		"$work/symbols" "$work/trace" | sort -k 1,1nr >"$1"
	rm "$work/trace"
	echo "$report"
}

# print_split LOAD ROW...: the table of ROW.LOAD.functions.
print_split() {
	local row part

	printf '\n| %s | driver | copy | program | helpers | the rest | all |\n' "$(load_title "$1")"
	echo '|---|--:|--:|--:|--:|--:|--:|'
	for row in "${@:2}"; do
		printf '| %s |' "$(title_of "$row")"
		for part in driver copy program helpers rest ''; do
			printf ' %s |' "$(grouped "$(awk -v part="$part" \
				'$2 ~ part { sum += $1 } END { print sum + 0 }' \
				"${results:?}/$row.$1.functions")")"
		done
		echo
	done
}
