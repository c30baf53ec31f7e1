#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage: demo.sh HOST_PORT
# What `make lab` runs in the guest: the daemon, and some dropped packets for it to look at.
set -eu

brbed serve skb:kfree_skb sched:sched_switch -c /etc/brbed/brbed.conf --rate 200 \
	--listen 10.0.2.15:10642 2>serve.log &
daemon=$!
until curl -sf -o /dev/null http://10.0.2.15:10642/healthz; do
	kill -0 "$daemon" 2>/dev/null || { cat serve.log >&2 && exit 1; }
	sleep 0.2
done
./drops 100 20
sleep 1

cat <<-END
	The emulated machine is serving real BRBE history on http://127.0.0.1:$1/
	  curl http://127.0.0.1:$1/api/v1/triggers/packet_drops/export
	  curl http://127.0.0.1:$1/api/v1/triggers
	  curl http://127.0.0.1:$1/metrics
	Press Ctrl-C to stop it.
END
while kill -0 "$daemon"; do
	./drops 20 5
	sleep 1
done
cat serve.log >&2
exit 1
