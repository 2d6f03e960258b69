# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What the runners of the shell suites share.

# The exit status of a case that this machine cannot run.
# shellcheck disable=SC2034 # For the runners.
readonly SKIPPED=77

# Prints the comment that heads the script, and exits.
usage() {
	sed -n '4,/^set /s/^# \?//p' "$0" >&2
	exit 2
}

# first_missing PURPOSE PROGRAM...: succeeds if one of the programs is missing, and
# says how to install it. PURPOSE is an argument of scripts/deps.
first_missing() {
	local program
	for program in "${@:2}"; do
		if ! command -v "$program" >/dev/null; then
			echo "$program is missing: run scripts/deps $1"
			return 0
		fi
	done
	return 1
}
