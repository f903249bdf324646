import pytest
from lab import Lab


@pytest.fixture
def lab(tmp_path):
    # The space and the quote show whether fixes are quoted.
    return Lab(tmp_path / "an env's folder")
