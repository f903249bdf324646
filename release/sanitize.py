"""Runs the op tests under one of compute-sanitizer's tools on every tier, and fails if they leave out any kernel.

It needs a Hopper GPU. Other arguments go to pytest.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from keel3d import _core

ROOT = Path(__file__).resolve().parents[1]
DROP_INS = [
    "chamfer",
    "minkowski",
    "mmcv",
    "nerfacc",
    "pcdet",
    "pointnet2",
    "rasterizer",
    "torch_scatter",
    "test_extension_calls.py",
]
PLACES = ["tests/ops", *(f"tests/dropins/{name}" for name in DROP_INS)]
# The lower tiers share all other kernels with the highest.
OF_LOWER_TIERS = (
    "cuda and (every_tile or few_rows or enough_rows or nan or farthest or nearest or mlps or many_rows or odd_input)"
)
# A CUDA graph cannot be captured without torch's cache.
SELECTIONS = {
    90: "cuda and not cuda_graph",
    80: "cuda and (every_tile or widest or few_rows)",
    75: OF_LOWER_TIERS,
    60: OF_LOWER_TIERS,
}
PYTEST = [sys.executable, "-m", "pytest", "--quiet"]
FLAGS = [
    # Torch's kernels have mangled names.
    "--kernel-name-exclude=kns=_Z",
    # keel3d checks its own driver calls, and some of torch's fail by design.
    "--report-api-errors=no",
    # For the host's half it keeps Python's frames, and with them what a test expects to be freed.
    "--show-backtrace=device",
    "--error-exitcode=1",
]
COMMANDS = {
    # It holds GPU memory for each launch until the next wait.
    "memcheck": ["compute-sanitizer", "--tool=memcheck", "--force-synchronization-limit=1", *FLAGS],
    "racecheck": ["compute-sanitizer", "--tool=racecheck", *FLAGS],
}
# racecheck is a hundred times slower than a plain run, so it gets only this many tests for each kernel.
TESTS_OF_A_KERNEL = 2


def tests_of(selection, markers):
    command = [*PYTEST, "--collect-only", *PLACES, "-k", selection, "-m", markers]
    listed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [line for line in listed.splitlines() if "::" in line]


def passes(tier, command):
    # Each tensor becomes its own allocation, so that the sanitizer sees its edges.
    variables = {**os.environ, "KEEL3D_MAX_ARCH": str(tier), "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    done = subprocess.run(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"tier {tier}:", done.stdout if done.returncode else " ".join(done.stdout.splitlines()[-2:]), flush=True)
    return done.returncode == 0


def run(prefix, tests, processes, arguments):
    """Whether each tier's tests pass, and for each kernel the time, tier and name of those that launched it.

    Each share of the tests gets its own sanitizer. One that follows pytest-xdist's workers can stall as they start.
    """
    sizes = [len(names) for names in tests.values()]
    # The least that lets every share start at once, if there is a process for each tier.
    fitting = (size for size in range(1, max(sizes)) if sum(math.ceil(own / size) for own in sizes) <= processes)
    share_size = next(fitting, math.ceil(sum(sizes) / processes))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(processes) as pool:
        runs = []
        for tier, names in tests.items():
            Path(folder, str(tier)).mkdir()
            options = [f"--list-kernels={folder}/{tier}", *arguments]
            shares = math.ceil(len(names) / share_size)
            commands = [[*prefix, *PYTEST, *names[first::shares], *options] for first in range(shares)]
            runs += [pool.submit(passes, tier, command) for command in commands]
        results = [run.result() for run in runs]
        launchers = defaultdict(list)
        for file in Path(folder).glob("*/*"):
            for record in map(json.loads, file.read_text().splitlines()):
                for kernel in map(tuple, record["kernels"]):
                    launchers[kernel].append((record["seconds"], int(file.parent.name), record["test"]))
    return all(results), launchers


def quickest(launchers):
    chosen = {(tier, name) for tests in launchers.values() for _, tier, name in sorted(tests)[:TESTS_OF_A_KERNEL]}
    return {tier: sorted(name for own, name in chosen if own == tier) for tier in SELECTIONS}


def embedded_kernels():
    modules = _core.embedded_ptx()
    return {
        (name, tier, kernel) for name, tier, ptx in modules for kernel in re.findall(r"\.entry (\w+)", ptx.decode())
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tool", choices=COMMANDS)
    parser.add_argument("-n", type=int, default=3, metavar="PROCESSES", help="to run at once (default: 3)")
    options, arguments = parser.parse_known_args()
    markers = "not large" if options.tool == "racecheck" else ""
    with ThreadPoolExecutor() as pool:
        listed = {selection: pool.submit(tests_of, selection, markers) for selection in set(SELECTIONS.values())}
    tests = {tier: listed[selection].result() for tier, selection in SELECTIONS.items()}
    if options.tool == "racecheck":
        has_passed, launchers = run([], tests, options.n, arguments)
        if not has_passed:
            sys.exit("the tests fail without the sanitizer")
        tests = quickest(launchers)
    is_clean, launchers = run(COMMANDS[options.tool], tests, options.n, arguments)
    launched = set(launchers)
    kernels = embedded_kernels()
    for name, tier, kernel in sorted(kernels - launched):
        print(f"never launched: {kernel} in {name}, tier {tier}")
    print(f"{options.tool}: {len(launched)} of {len(kernels)} kernels ran; {'clean' if is_clean else 'FAILED'}")
    sys.exit(not is_clean or launched != kernels)


if __name__ == "__main__":
    main()
