"""The ways in which a log reaches us."""

import gzip
import json
import random
import textwrap

from lab import first_cause, text_of


def each_line(change):
    return lambda log: "\n".join(change(line) for line in log.split("\n"))


def wrapped(width):
    return each_line(lambda line: "\n".join(line[start : start + width] for start in range(0, len(line), width)))


def coloured(log):
    rng = random.Random(0)
    return "".join(f"\x1b[0;3{rng.randrange(8)}m{c}" if rng.random() < 0.1 else c for c in log)


CAPTURES = {
    "plain": lambda log: log,
    "colours": coloured,
    "timestamps": each_line("2026-03-01T12:00:07.1234567Z {}".format),
    "ranks": each_line("[rank3]: {}".format),
    "slurm": each_line(" 12: [03/01 12:00:07] {}".format),
    "flattened": lambda log: " ".join(log.split()),
    "words wrapped": each_line(lambda line: textwrap.fill(line, 50)),
    "cut at 80": wrapped(80),
    "cut at 37": wrapped(37),
    "cut, then prefixed": lambda log: each_line("trainer-1  | [rank0]: {}".format)(wrapped(61)(log)),
    "prefixed, then flattened": lambda log: " ".join(each_line("12:00:07 {}".format)(log).split()),
    "boxed": lambda log: each_line("│ {:70} │".format)(wrapped(70)(log)),
    "json": json.dumps,
    "gzipped": lambda log: gzip.compress(log.encode()),
    "utf-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda log: log.encode("utf-16-be"),
    "after noise": lambda log: "iteration 8: loss 0.35\n" * 55_180 + log,
}


def misread(explain, cases, capture):
    """Of `(cause, words, log)` cases, those whose log, so captured, is given another first cause."""
    told = [(cause, first_cause(explain(CAPTURES[capture](log))), log) for cause, _, log in cases]
    return [case for case in told if case[0] != case[1]]


def without_their_words(explain, cases):
    """The logs whose first finding lacks their case's words."""
    return [log for _, words, log in cases if words not in "".join(map(text_of, explain(log)[:1]))]
