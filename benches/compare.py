"""Runs a workload with the original library and with keel3d, in turns, and prints a Markdown table.

Usage: compare.py [--rounds N] [--also=FLAG] WORKLOAD.py [ITS ARGUMENTS]. The original must be importable.
"""

import argparse
import math
import sys

import turns

# Figures that must agree on both sides, and by how much they may differ: the mean is rounded to four places.
MUST_AGREE = {"kept": 0, "out_rows": 0, "out_mean": 1.5e-4}
# The same, as a share, for the summary that every case gives of its output.
TOLERANCE = 0.02


def keep_best(results, best):
    """Keeps each case's fastest run and least memory in `best`."""
    for result in results:
        rounds = result, best.get(result["case"], result)
        best[result["case"]] = min(rounds, key=lambda result: result["ms"])
        if "peak_mb" in result:
            best[result["case"]]["peak_mb"] = min(one["peak_mb"] for one in rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="runs of each side, of which the fastest counts")
    parser.add_argument(
        "--also", metavar="FLAG", help="runs the original with this flag too, and takes its better mode"
    )
    parser.add_argument("workload", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    original, ours = {}, {}
    modes = [[], [options.also]] if options.also else [[]]
    commands = [[sys.executable, *options.workload, *flags] for flags in modes]
    for _ in range(options.rounds):
        *theirs, mine = turns.run([*commands, [sys.executable, "-m", "keel3d", "run", *options.workload]])
        for results in theirs:
            keep_best(results, original)
        keep_best(mine, ours)
    sys.exit("\n".join(print_table(original, ours)) or None)


def print_table(original, ours):
    """Returns how the outputs disagree."""
    print("| Case | Original, ms | keel3d, ms | Ratio | Original, MiB | keel3d, MiB |\n|---|--:|--:|--:|--:|--:|")
    disagreements = []
    for case, theirs in original.items():
        mine = ours[case]
        times = f"{theirs['ms']:.3g} | {mine['ms']:.3g} | {theirs['ms'] / mine['ms']:.2f}"
        print(f"| `{case}` | {times} | {theirs.get('peak_mb', '')} | {mine.get('peak_mb', '')} |")
        summaries = mine["summary"], theirs["summary"]
        is_close = all(math.isclose(*pair, rel_tol=TOLERANCE) for pair in zip(*summaries))
        if not (is_close and len(summaries[0]) == len(summaries[1]) > 0):
            disagreements.append(f"{case}: the output's summary is {summaries[0]}, and the original's {summaries[1]}")
        for key, slack in MUST_AGREE.items():
            if key in theirs and not abs(theirs[key] - mine[key]) <= slack:
                disagreements.append(f"{case}: {key} is {mine[key]}, and the original's is {theirs[key]}")
    return disagreements


if __name__ == "__main__":
    main()
