"""What users stored with earlier releases. Each file holds things to call, their arguments, and their results."""

from pathlib import Path
from typing import Mapping

import pytest
import torch
from helpers import load_whole

STORED = sorted(Path(__file__).with_name("stored").glob("*.pt"))


def assert_matches(got, wanted):
    """`wanted` names none of our classes: a dict stands for an object's attributes."""
    if isinstance(wanted, dict):
        for name, value in wanted.items():
            assert_matches(got[name] if isinstance(got, Mapping) else getattr(got, name), value)
    elif isinstance(wanted, list):
        assert len(got) == len(wanted)
        for ours, theirs in zip(got, wanted):
            assert_matches(ours, theirs)
    elif hasattr(wanted, "shape"):
        assert (type(got), got.dtype, got.shape) == (type(wanted), wanted.dtype, wanted.shape)
        got = torch.as_tensor(got).double()
        wanted = torch.as_tensor(wanted).double()
        assert (got - wanted).norm() <= 2e-6 * wanted.norm()
    else:
        assert got == pytest.approx(wanted)


def test_stored_files_are_found():
    assert STORED


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_it_still_opens_and_works(dropins, path):
    for function, arguments, wanted in load_whole(path):
        assert_matches(function(*arguments) if isinstance(arguments, tuple) else function(arguments), wanted)
