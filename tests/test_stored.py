"""What users stored with earlier releases. Each file holds things to call, their arguments, and their results."""

from pathlib import Path

import pytest
from helpers import assert_close, load_whole


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("stored").glob("*.pt")), ids=lambda path: path.name)
def test_fields_and_plans_still_open(path):
    for function, x, wanted in load_whole(path):
        assert_close(function(x), wanted)
