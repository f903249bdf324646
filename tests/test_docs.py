import re
from pathlib import Path

import pytest
from helpers import python

EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_run(code):
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
