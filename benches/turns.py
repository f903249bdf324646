"""Lets several processes take their timed rounds in turn, so that a host whose speed drifts treats them alike."""

import json
import os
import subprocess
import sys

VARIABLE = "KEEL3D_BENCH_TURNS"
ALONE, TOGETHER = "#alone\n", "#together\n"


def wait(request):
    """In a workload: goes on while the other sides stand still (`ALONE`), or with them (`TOGETHER`)."""
    if VARIABLE in os.environ:
        print(request, end="", flush=True)
        sys.stdin.readline()


def _next_request(side, results):
    for line in side.stdout:
        if line in (ALONE, TOGETHER):
            return line
        if line.startswith("{"):
            results.append(json.loads(line))
    if side.wait():
        raise subprocess.CalledProcessError(side.returncode, side.args)
    return None


def run(commands):
    """Each command's results. They must all run the same cases."""
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, VARIABLE: "1"})
    results = {subprocess.Popen(command, **pipes): [] for command in commands}
    sides = list(results)
    try:
        requests = {_next_request(side, results[side]) for side in sides}
        while requests != {None}:
            if len(requests) > 1:
                raise RuntimeError("the sides do not run the same cases")
            groups, requests = [[side] for side in sides] if ALONE in requests else [sides], set()
            for group in groups:
                for side in group:
                    print(file=side.stdin, flush=True)
                requests.update(_next_request(side, results[side]) for side in group)
            # Whichever goes first has the cooler GPU.
            sides.append(sides.pop(0))
    finally:
        for side in sides:
            side.kill()
    return list(results.values())
