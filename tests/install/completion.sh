# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The installed completion, by keys that are typed into an interactive bash.

readonly FRAMEWORK=/usr/share/bash-completion/bash_completion

install_completion() {
	[[ -e $FRAMEWORK ]] || skip "bash-completion is missing; scripts/deps test installs it"
	make -s -C "$TOP" install
	cat >"$HOME/.bashrc" <<-EOF
		source $FRAMEWORK
		xnat() { echo "\$*"; }
	EOF
	ip link add lan0 type veth peer wan0
	touch one.conf other.conf
}

# type_lines LINE...: prints the arguments that xnat gets from each. A tab
# completes, and Esc * inserts every completion.
type_lines() {
	printf 'xnat %b\n' "$@" | INPUTRC=/dev/null TERM=dumb bash -i 2>"$WORK/screen"
	expect_no_match "the screen" "$(grep -v 'job control\|process group' "$WORK/screen")" 'bash: '
}

# completes TYPED WANTED...: pairs.
completes() {
	local typed=() wanted=()
	while (($#)); do
		typed+=("$1") wanted+=("$2")
		shift 2
	done
	expect_same "what was completed" "$(printf '%s\n' "${wanted[@]}")" "$(type_lines "${typed[@]}")"
}

# accepts VERB FLAG. With --help, the verb itself does not run.
accepts() {
	[[ $("$XNAT" "$1" --help "$2" 2>&1) != *"has no option"* ]]
}

test_verbs() {
	install_completion
	expect_words "the verbs" "$(help_verbs)" "$(type_lines '\e*')"
	completes 'doc\t' doctor '-j flo\t' '-j flows' '-c one.conf lo\t' '-c one.conf load' \
		'status \e*' status
}

test_each_verb_has_its_own_flags() {
	local verbs flags verb offered flag wanted
	install_completion
	mapfile -t verbs < <(help_verbs)
	flags=$(help_options && help_settings)
	type_lines "${verbs[@]/%/' -\e*'}" >offers
	expect_words "the verbs tried" "${verbs[*]}" "$(cut -d ' ' -f 1 offers)"
	while read -r verb offered; do
		wanted=
		for flag in $flags; do
			if accepts "$verb" "$flag"; then wanted+=" $flag"; fi
		done
		expect_words "the flags of $verb" "$wanted" "$offered"
	done <offers
}

# After a flag that takes a value, the next word is no operand.
test_flags_take_values_as_help_says() {
	local flag argument pairs=()
	install_completion
	while read -r flag argument; do
		pairs+=("forward $flag ad\t")
		if [[ $argument ]]; then
			pairs+=("forward $flag ad")
		else
			pairs+=("forward $flag add")
		fi
	done < <("$XNAT" --help | sed -nE '/--filtering/d; s/^  (-., )?(--[a-z-]+) ([^ ]*).*/\2 \3/p')
	expect "flags" "${#pairs[@]}" -gt 60
	completes "${pairs[@]}"
}

test_keywords() {
	local choices flag words protocol
	install_completion
	choices=$("$XNAT" --help | sed -nE 's/^  (--[a-z-]+) ([a-z-]+(\|[a-z-]+)+)( .*)?$/\1 \2/p')
	expect_match "settings with keywords" "$choices" '^--mode '
	while read -r flag words; do
		expect_words "the values of $flag" "load $flag ${words//|/ }" "$(type_lines "load $flag \e*")"
	done <<<"$choices"
	words=$(type_lines 'flows --protocol \e*')
	for protocol in ${words#flows --protocol}; do
		succeeds "$XNAT" flows --protocol "$protocol" --help
	done
	completes 'flows --protocol u\t' 'flows --protocol udp' \
		'load --mode=g\t' 'load --mode=generic' \
		'load --nat-from \t' 'load --nat-from private' \
		'forward \e*' 'forward add del' \
		'forward --lifetime 1h a\t' 'forward --lifetime 1h add' \
		'forward add \e*' 'forward add'
}

test_interfaces() {
	install_completion
	completes 'load l\tw\t' 'load lan0 wan0' \
		'run --wait --wan w\tl\t' 'run --wait --wan wan0 lan0' \
		'load --forward tcp:80=10.0.0.1:80 l\t' 'load --forward tcp:80=10.0.0.1:80 lan0' \
		'load --mode=tc --poll=l\t' 'load --mode=tc --poll=lan0' \
		'load --poll n\t' 'load --poll none' \
		'load --max-flows l\t' 'load --max-flows l'
}

test_files() {
	install_completion
	completes 'check on\t' 'check one.conf' 'save ot\t' 'save other.conf' \
		'restore on\t' 'restore one.conf' 'load -c on\t' 'load -c one.conf' \
		'run --config=ot\t' 'run --config=other.conf' \
		'check one.conf ot\t' 'check one.conf ot' 'flows on\t' 'flows on'
}
