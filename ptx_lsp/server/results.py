"""Answers that can be long. They are built as JSON, in slices, and sent without another pass."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TypeVar

from ptx_lsp.server.convert import Json
from ptx_lsp.work import Work, batches

T = TypeVar("T")


def as_is(json: Json) -> object:
    """pygls walks every dict and list in a result without a pause, but not an object unknown to it."""
    return SimpleNamespace(**json)


def converted(items: Sequence[T], convert: Callable[[T], Json]) -> Work[list[object]]:
    found: list[object] = []
    for batch in batches(items):
        found += (as_is(convert(item)) for item in batch)
        yield
    return found
