"""Makes errors name upstream's arguments in place of ours. It needs no torch."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator, Mapping


def rename(error: Exception, upstream_names: Mapping[str, str]) -> None:
    ours, _, complaint = str(error).partition(": ")
    if ours in upstream_names:
        error.args = (f"{upstream_names[ours]}: {complaint}",)


@contextmanager
def naming(**upstream_names: str) -> Iterator[None]:
    """Renames the errors within it."""
    try:
        yield
    except (TypeError, ValueError) as error:
        rename(error, upstream_names)
        raise
