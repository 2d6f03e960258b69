# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the benchmarks of the running board share.

# row WHAT VALUE UNIT [LIMIT]
row() {
	printf '%-42s %7d %-3s' "$1" "$2" "$3"
	if (($# == 3)); then
		echo
	elif (($2 <= $4)); then
		printf '  within %d\n' "$4"
	else
		printf '  OVER %d\n' "$4"
	fi
}

# timed COMMAND: in milliseconds. The guest's clock runs on instructions, so the host's
# load does not move it.
timed() {
	board "cat /proc/uptime && $1 >/dev/null && cat /proc/uptime" |
		awk 'NR == 1 { start = $1 } END { printf "%.0f\n", ($1 - start) * 1000 }'
}
