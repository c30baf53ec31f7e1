# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0
#
# Sourced after daemon.sh by the tests of faults. Each prints a series of named observations.

# note NAME: stdin, which is JSON, as one member of an object.
note() {
	jq -c --arg name "$1" '{($name): .}'
}

note_text() {
	jq -Rs . | note "$1"
}

# settle TRIGGER HITS: waits until so many of its hits have got past the filter.
settle() {
	await holds "/api/v1/triggers/$1" ".hits | add - .filtered - .missed >= $2"
}

# observe NAME: all that the daemon reports.
observe() {
	{
		get /api/v1/status
		get '/api/v1/triggers?limit=20'
		get /metrics | jq -Rs .
		curl -s -o /dev/null -w '%{http_code}\n' http://127.0.0.1:10642/healthz
		jq -Rs . serve.log
	} | jq -s '{status: .[0], triggers: .[1].triggers, metrics: .[2], health: .[3], log: .[4]}' |
		note "$1"
}

# cpus_are ONLINE RECORDING
cpus_are() {
	await holds /api/v1/status ".cpus.online == $1 and .cpus.recording == $2"
}

# switch_cpu CPU 0|1
switch_cpu() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# drop_on CPU COUNT
drop_on() {
	taskset -c "$1" ./drops "$2" 0
	dropped=$((${dropped:-0} + $2))
	settle t "$dropped"
}

serve_drops() {
	serve skb:kfree_skb --name t --where 'reason == NO_SOCKET' --by cpu "$@"
}

# take_counters CPUS: perf pins an event to every counter there is, until release_counters.
take_counters() {
	rm -f taken released
	events=$(printf 'cycles:D,%.0s' 1 2 3 4 5 6 7 8 9 10 11 12)
	perf stat -o /dev/null -C "$1" -e "${events%,}" -- \
		sh -c 'touch taken; until [ -e released ]; do sleep 0.5; done' &
	taker=$!
	await test -e taken
}

release_counters() {
	touch released
	wait "$taker"
}

# limit_files N: the soft limit of the monitor and of the worker.
limit_files() {
	for pid in "${daemon:?}" $(pgrep -P "$daemon" -x brbed-worker); do
		prlimit --pid "$pid" --nofile="$1:"
	done
}
