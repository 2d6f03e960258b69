# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The man pages, against --help.

readonly PAGES=$TOP/docs/man

# render PAGE
render() {
	need mandoc
	mandoc -T ascii -O width=1000 "$PAGES/$1" | sed 's/.\x08//g'
}

# items PAGE SECTION MACRO: the first word of each item that starts with the macro.
items() {
	sed -n "/^\.Sh $2/,/^\.Sh/s/^\.It $3 \([^ ]*\).*/\1/p" "$PAGES/$1"
}

test_no_warnings() {
	local page
	need mandoc groff
	for page in xnat.8 xnat.conf.5; do
		mandoc -T lint -W warning "$PAGES/$page"
		succeeds groff -mandoc -T utf8 -ww -z "$PAGES/$page"
		expect "groff's warnings for $page" "$ERR" = ""
	done
}

test_verbs() {
	expect_words "the verbs" "$(help_verbs)" "$(items xnat.8 VERBS Cm)"
}

test_options() {
	local help
	help=$("$XNAT" --help | sed -n '/^options/,/^$/p')
	expect_words "the options" "$(help_options)" \
		"$(sed -n 's/^\.It .*Fl \(-[a-z-]*\).*/-\1/p' <(sed -n '/^\.Sh OPTIONS/,$p' "$PAGES/xnat.8"))"
	expect_words "their letters" "$(grep -oE -- '-.,.--[a-z]+' <<<"$help" | tr -d ' ')" \
		"$(render xnat.8 | grep -oE -- '-.,.--[a-z]+' | tr -d ' ')"
}

test_settings() {
	expect_words "the settings" "$(help_settings)" \
		"$(items xnat.conf.5 SETTINGS Ic | sed 's/^/--/')"
}

test_keywords() {
	local choices name words page
	page=$(render xnat.conf.5)
	choices=$("$XNAT" --help | sed -nE 's/^  --([a-z-]+) ([a-z-]+(\|[a-z-]+)+)( .*)?$/\1 \2/p')
	expect_match "settings with keywords" "$choices" '^mode '
	while read -r name words; do
		expect_words "the keywords of $name" "${words//|/ }" \
			"$(sed -n "s/^ \{5\}$name = //p" <<<"$page" | tr -d '|')"
	done <<<"$choices"
}

test_no_unknown_flag_in_the_text() {
	local flags
	flags=$({ render xnat.8 && render xnat.conf.5; } | grep -oE -- '--[a-z][a-z-]*')
	expect "flags that do not exist" \
		"$(comm -23 <(sort -u <<<"$flags") <({ help_options && help_settings; } | sort))" = ""
}

test_example() {
	sed -n '/^\.Bd/,/^\.Ed/{/^\./!p}' "$PAGES/xnat.conf.5" >example.conf
	succeeds "$XNAT" check example.conf
}
