import re
from pathlib import Path

import pytest
from helpers import python

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


def test_examples_are_found():
    assert "README.md" in {example.id for example in EXAMPLES}


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_run(code):
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
