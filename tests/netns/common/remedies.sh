# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Doing what doctor says, for the topics whose setups need a rule or a setting.

examine() {
	FINDINGS=$(xnat doctor -j) || (($? == 1))
}

# finding ID FIELD: of the last examination.
finding() {
	jq -r --arg id "$1" ".findings[] | select(.id == \$id).$2" <<<"$FINDINGS"
}

# expect_findings ID...
expect_findings() {
	local id
	examine
	for id; do
		expect "the finding $id" "$(finding "$id" id)" = "$id"
	done
}

# expect_no_finding ID...
expect_no_finding() {
	local id
	examine
	for id; do
		expect "the finding $id" "$(finding "$id" message)" = ""
	done
}

# follow_remedy ID...: runs each finding's command in R, which must clear the finding.
# Sets REMEDY to the last command.
follow_remedy() {
	local id
	expect_findings "$@"
	for id; do
		REMEDY=$(finding "$id" command)
		PATH=$(dirname "$XNAT"):$PATH succeeds ip netns exec R bash -o pipefail -c "$REMEDY"
	done
	expect_no_finding "$@"
}
