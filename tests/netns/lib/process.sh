# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Running programs on the hosts.

readonly WORK=/run/work
declare -A PIDS=()

# A private /run holds the namespaces' names, so they cannot collide with those
# of another case or of the machine, and go when the last process does.
make_workspace() {
	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir "$WORK"
}

# on HOST COMMAND...
on() {
	nsenter --net="/run/netns/$1" "${@:2}"
}

# tune HOST SETTING=VALUE...: sysctls under net.
tune() {
	local settings=("${@:2}")
	on "$1" sysctl -qw "${settings[@]/#/net.}"
}

# spawn NAME HOST COMMAND...: in the background, printing to $WORK/NAME.
spawn() {
	: >"$WORK/$1"
	nsenter --net="/run/netns/$2" "${@:3}" >>"$WORK/$1" 2>&1 &
	PIDS[$1]=$!
}

# output NAME
output() {
	cat "$WORK/$1"
}

# await_output NAME REGEX
await_output() {
	wait_for "$1 to print /$2/" grep -Eq -- "$2" "$WORK/$1"
}

# await_listener HOST PORT
await_listener() {
	wait_for "a listener on $1:$2" \
		yields != "" on "$1" ss -Hlntu "sport = :$2"
}

# signal NAME SIGNAL
signal() {
	kill "-$2" "${PIDS[$1]}"
}

# finish NAME: waits for it to end by itself, and successfully.
finish() {
	wait "${PIDS[$1]}" || fail "$1 failed: $(tail "$WORK/$1")"
	unset "PIDS[$1]"
}

# stop NAME...
stop() {
	local name
	for name; do
		{
			kill -KILL "${PIDS[$name]}" || true
			wait "${PIDS[$name]}" || true
		} 2>/dev/null
		unset "PIDS[$name]"
	done
}

stop_all() {
	stop "${!PIDS[@]}"
}

# anonymous_memory PID: in KB.
anonymous_memory() {
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}
