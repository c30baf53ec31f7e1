# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0
#
# Sourced by each test script in the guest.

# Both of these cost seconds under emulation: running modprobe for each unknown protocol, and
# reading source lines. A script that wants lines says so.
echo >/proc/sys/kernel/modprobe
mountpoint -q /usr/lib/debug || mount -t tmpfs none /usr/lib/debug

with_lines() {
	umount /usr/lib/debug
}

# await COMMAND...: polls a condition for up to two minutes. Each look costs more than a pause.
await() {
	deadline=$(($(date +%s) + 120))
	pause=0.4
	while [ "$(date +%s)" -lt "$deadline" ]; do
		! "$@" || return 0
		sleep $pause
		pause=1
	done
	echo "never succeeded: $*" >&2
	cat serve.log >&2
	return 1
}

get() {
	curl -sSf "http://127.0.0.1:10642$1"
}

is_up() {
	grep -q 'serving on' serve.log && get /healthz >/dev/null 2>&1
}

serve() {
	: >serve.log
	brbed serve "$@" 2>serve.log &
	daemon=$!
	trap 'kill $daemon; wait $daemon' EXIT
	await is_up
}

# holds ROUTE JQ_TEST
holds() {
	get "$1?limit=1" | jq -e "$2" >/dev/null
}

has_reloaded() {
	[ "$(grep -c '^brbed: reloaded' serve.log)" -ge "$1" ]
}

reload() {
	reloads=$((${reloads:-0} + 1))
	kill -HUP "$daemon"
	await has_reloaded "$reloads"
}
