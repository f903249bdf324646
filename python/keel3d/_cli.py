"""The `keel3d` command."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Sequence

from . import __version__, _doctor, _run
from .compat import _hook

_RUN_OPTIONS_WITH_VALUES = ("--only", "--skip")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="keel3d", description="3D-vision ops for any torch and any NVIDIA GPU, or none."
    )
    parser.add_argument("--version", action="version", version=f"keel3d {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="run a program with keel3d's drop-ins in place of the originals",
        usage="keel3d run [--cpu] [--only NAMES] [--skip NAMES] (SCRIPT | -m MODULE | COMMAND) [ARGS ...]",
        description="Runs a script, a module or any command, and its child processes, with keel3d's drop-ins.",
        epilog=f"drop-ins: {', '.join(_hook.DROP_INS)}",
        allow_abbrev=False,
    )
    run.add_argument("--cpu", action="store_true", help="run on the CPU whatever the program asks of CUDA")
    run.add_argument("--only", type=_names, action="extend", metavar="NAMES", help="use only these (comma-separated)")
    run.add_argument("--skip", type=_names, action="extend", metavar="NAMES", help="use all but these")

    demo = commands.add_parser(
        "demo",
        help="run SECOND's backbone on a scan and draw the result",
        description="Voxelises a scan, runs SECOND's backbone, checks a layer and writes a PNG to the current folder.",
        allow_abbrev=False,
    )
    demo.add_argument("scan", nargs="?", metavar="SCAN", help="a .bin, .npy or .npz file (default: a generated street)")
    demo.add_argument(
        "--columns", type=int, metavar="N", help="float32 values for each point of a .bin file (default: inferred)"
    )
    demo.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda if torch sees a GPU")

    evaluate = commands.add_parser("eval", help="score detections against labels")
    kitti = evaluate.add_subparsers(dest="benchmark", required=True).add_parser(
        "kitti",
        help="KITTI's object detection metrics",
        description="Prints KITTI's table of average precisions.",
        allow_abbrev=False,
    )
    kitti.add_argument("labels", type=Path, metavar="LABELS_DIR", help="a .txt file of ground truth for each frame")
    kitti.add_argument("results", type=Path, metavar="RESULTS_DIR", help="detections, in files of the same names")
    kitti.add_argument("--split", type=Path, metavar="FILE", help="the frames to score, one a line (default: all)")
    kitti.add_argument(
        "--classes", type=_names, default="Car,Pedestrian,Cyclist", metavar="NAMES", help="default: %(default)s"
    )
    kitti.add_argument("--json", action="store_true", help="print JSON")
    kitti.add_argument("--plot", type=Path, metavar="FILE", help="draw precision-recall curves to a .png or .svg file")

    for name, purpose in _doctor.COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return parser


def _split_off_program(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Everything from the program's name on is the program's, even if it looks like one of our options."""
    if arguments[:1] != ["run"]:
        return arguments, []
    end = 1
    while end < len(arguments) and (arguments[end].startswith("--") or arguments[end] == "-h"):
        if arguments[end] == "--":
            return arguments[:end], arguments[end + 1 :]
        end += 2 if arguments[end] in _RUN_OPTIONS_WITH_VALUES else 1
    return arguments[:end], arguments[end:]


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] in _doctor.COMMANDS:
        return _doctor.main(arguments)
    ours, program = _split_off_program(arguments)
    parser = _parser()
    options = parser.parse_args(ours)
    if options.command == "demo":
        from . import _demo  # imports NumPy, which `run` should not wait for

        return _demo.main(options.scan, options.columns, options.device)
    if options.command == "eval":
        from .kitti import _command

        return _command.main(
            options.labels, options.results, options.split, options.classes, options.json, options.plot
        )
    if not program:
        parser.error("run needs a script, -m MODULE or a command")
    try:
        chosen = _hook.choose(options.only, options.skip)
    except ValueError as error:
        parser.error(f"--{error}")
    return _run.run(program, chosen, options.cpu)
