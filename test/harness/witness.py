"""Reports, from the node's process table, each start and end of a script whose marker has the given prefix.

A script announces itself with a child that stops until it is seen here, so no script gets further unseen.
"""
import json
import os
import signal
import sys
import time

prefix = sys.argv[1].encode()
announced, running = set(), {}


def process(pid):
    """Returns a live process's identity, which outlasts the reuse of its PID, and its parent."""
    try:
        with open(f"/proc/{pid}/stat") as stat:
            fields = stat.read().rpartition(")")[2].split()
    except OSError:
        return None, None
    return (None, None) if fields[0] == "Z" else ((pid, fields[19]), fields[1])


def report(event, marker):
    print(json.dumps({"event": event, "marker": marker, "seconds": time.monotonic()}), flush=True)


def look(pid):
    with open(f"/proc/{pid}/cmdline", "rb") as cmdline:
        words = cmdline.read().split(b"\0")
    if len(words) != 5 or words[:2] != [b"sh", b"-c"] or not words[3].startswith(prefix):
        return
    child, parent = process(pid)
    if child and child not in announced:
        announced.add(child)
        marker = words[3][len(prefix):].decode()
        running[child] = (parent, process(parent)[0], marker)
        report("start", marker)
    os.kill(int(pid), signal.SIGCONT)


while True:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            look(pid)
        except OSError:
            pass  # It has ended.
    for child, (pid, script, marker) in list(running.items()):
        if script is None or process(pid)[0] != script:
            del running[child]
            report("end", marker)
    time.sleep(0.05)
