# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2016 # The backquotes are Markdown's.
#
# What the Markdown pages refer to must exist.

# anchors PAGE: as GitHub derives them from the headings.
anchors() {
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_links() {
	local page link target count=0
	for page in "$TOP"/README.md "$TOP"/docs/*.md; do
		while read -r link; do
			target=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || target=$page
			[[ -e $target ]] || fail "${page##*/} links to $link, which does not exist"
			[[ $link != *'#'* ]] || expect_match "$link in ${page##*/}" "$(anchors "$target")" "^${link#*#}$"
			count=$((count + 1))
		done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
	done
	expect "the links" $count -gt 50
}

test_functions_in_the_architecture() {
	local name names
	names=$(grep -oP '`\K\w+(?=\(\)`)' "$TOP/docs/architecture.md")
	for name in $names; do
		grep -rqE "^(\w.*[ *])?$name\(" "$TOP"/{bpf,loader} || fail "no function $name"
	done
}

test_tests_in_the_conformance_table() {
	local name names
	names=$(grep -oP '`\K(netns|packet):[^`]+' "$TOP/docs/conformance.md")
	for name in $names; do
		case $name in
		netns:*) name=${name#*:} && grep -q "^test_${name#*/}()" "$TOP/tests/netns/${name%/*}.sh" ;;
		*) grep -rqzP "ROW\(\s*${name#*:}," "$TOP/tests/packet/rows" ;;
		esac || fail "no test $name"
	done
}
