#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage: guest.sh CLOSED
# One host of the fleet, with the shipped triggers and two more. It drops CLOSED datagrams at a
# closed port, has some seeks fail, and says where its kernel is. From then on it drops datagrams at
# a full socket every second.
set -eu

# Reading source lines costs a minute under emulation, and a fleet's hosts seldom have them.
mount -t tmpfs none /usr/lib/debug

cat >/etc/brbed/conf.d/fleet.conf <<-END
	[server]
	listen = 10.0.2.15:10642
	tls_cert = $PWD/cert.pem
	tls_key = $PWD/key.pem
	token_file = $PWD/token

	[trigger seek_errors]
	on = fexit:__arm64_sys_lseek
	where = comm == seeks
	by = ret
	depth = 16

	[trigger bad_seeks]
	on = fexit:__arm64_sys_lseek
	where = comm == seeks && ret == -EBADF
	by = ret
	depth = 16
END
brbed serve 2>serve.log &
daemon=$!
until grep -q 'serving on' serve.log; do
	kill -0 "$daemon" 2>/dev/null || { cat serve.log >&2 && exit 1; }
	sleep 1
done

# The last CPU may lack BRBE.
taskset -c 0 ./drops "$1" 0
# A file, no descriptor at all, a pipe, and a place before the file's start.
printf 'seek %s\n' '3 0 400' '999 0 300' '0 0 200' '3 -1 100' |
	taskset -c 0 ./seeks 3<guest.sh >/dev/null
echo "ready: $(grep -m1 -w -e _text -e _stext /proc/kallsyms)"
while kill -0 "$daemon"; do
	taskset -c 0 ./drops 0 20
	sleep 1
done
cat serve.log >&2
exit 1
