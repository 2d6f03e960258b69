# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Reads the findings of doctor, and runs its remedies.

expect_narrow() {
	expect_no_match "$1" "$2" '^.{81}'
}

# finds [SEVERITY:ID[:INTERFACE]...]: doctor reports exactly these, in any order.
# Sets REPORT to its JSON.
finds() {
	local status=0
	[[ $* != *fault:* ]] || status=1
	exits "$status" xnat doctor -j
	REPORT=$OUT
	expect_same "the findings in $REPORT" "$(printf '%s\n' "$@" | sort)" \
		"$(jq -r '.findings[] | [.severity, .id, .interface // empty] | join(":")' <<<"$REPORT" | sort)"
}

# in_router SCRIPT
in_router() {
	succeeds ip netns exec R env "XNAT=$XNAT" bash -eo pipefail -c \
		"xnat() { \"\$XNAT\" \"\$@\"; }; $1"
	await_recheck
}

# remedy ID: runs the commands that the last report gave for it.
remedy() {
	local commands
	commands=$(jq -er ".findings[] | select(.id == \"$1\").command" <<<"$REPORT")
	in_router "$commands"
}
