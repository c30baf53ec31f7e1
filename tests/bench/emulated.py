# SPDX-License-Identifier: GPL-2.0
"""What only the emulated machine can show: a hit with BRBE records, and many CPUs."""
import json
from pathlib import Path

import lab
import product
from figures import heading, show

SOURCES = Path(__file__).parent / "programs"
CALLS = 2000  # few enough for the ring to hold, so that nothing but the hits runs meanwhile
POSSIBLE_CPUS, ONLINE_CPUS, HITS_PER_CPU = 256, 32, 200
# The first and last of those that join CPU 0. They are the highest, whose state lies furthest out.
LATE_CPUS = f"{POSSIBLE_CPUS - ONLINE_CPUS + 1} {POSSIBLE_CPUS - 1}"


def calls() -> Path:
    return lab.cross_compile("calls", [SOURCES / "calls.c"])


def captured(_rounds: int) -> None:
    """With --icount a nanosecond is an instruction, so one round is as good as many."""
    heading("A captured hit with 64 BRBE records, in guest instructions, under emulation")
    loop = f"echo {CALLS} | ./calls"
    results = product.boot({
        "armed": f"brbed arm -- sh -c '{loop}'",
        "bare": f"""brbed arm -- sh -ec '
            bpftool prog load bare.bpf.o /sys/fs/bpf/bare autoattach
            {loop}; rm /sys/fs/bpf/bare'""",
        "brbed": f"""brbed trace raw_syscalls:sys_enter --rate 0 --format json -- sh -ec '
            kill -STOP $PPID; {loop} >cost; kill -CONT $PPID' >report
            cat cost report""",
    }, "--icount", "--cpus=1", copy=[calls(), lab.compile_bpf(SOURCES / "bare.bpf.c")])
    armed, bare = (float(results[name].output()) for name in ("armed", "bare"))
    ours, report = product.documents(results["brbed"])
    (trigger,) = report["triggers"]
    assert trigger["source"] == "brbe" and trigger["hits"]["captured"] >= CALLS, trigger["hits"]
    show("the call, with nothing attached", [armed])
    show("what a bare program adds", [bare - armed])
    show("what brbed adds", [ours - armed])
    show("brbed / bare program", [(ours - armed) / (bare - armed)], at_most=1.25)


def many_cpus(_rounds: int) -> None:
    heading(f"{POSSIBLE_CPUS} possible CPUs, {ONLINE_CPUS} of them online, under emulation")
    script = f"""
        for cpu in $(seq {LATE_CPUS}); do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        serve syscalls:sys_enter_getppid --name t --rate 0 --where 'comm == calls' --by cpu
        for cpu in 0 $(seq {LATE_CPUS}); do
            echo {HITS_PER_CPU} | taskset -c $cpu ./calls >/dev/null &
            callers="$callers $!"
        done
        wait $callers
        await holds /api/v1/triggers/t '.hits | add - .filtered >= {ONLINE_CPUS * HITS_PER_CPU}'
        get '/api/v1/triggers/t?limit=1'
        get /api/v1/status
        bpftool -j map show
        cat /proc/$daemon/status /proc/$(pgrep -x brbed-worker)/status |
            awk '/^RssAnon/ {{ kib += $2 }} END {{ print kib }}'"""
    result = product.boot({"cpus": script}, f"--cpus={POSSIBLE_CPUS}", "--memory=2048",
                          "--append=maxcpus=1", copy=[calls()])["cpus"]
    trigger, status, maps, heap_kib = product.documents(result)
    exact = [row for row in trigger["groups"] if row["count"] == HITS_PER_CPU]
    assert exact, json.dumps(trigger["hits"])
    show("CPUs recording", [status["cpus"]["recording"]], at_least=ONLINE_CPUS)
    show(f"CPUs with all their {HITS_PER_CPU} hits counted", [len(exact)], at_least=ONLINE_CPUS)
    show("BPF maps", [sum(one["bytes_memlock"] for one in maps) / (1 << 20)], "MiB")
    show("private memory", [heap_kib / 1024], "MiB")
