"""Values thread by thread, and which threads a predicate or a place in the code selects."""

import enum
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from ptx_lsp.flow.values import numbers
from ptx_lsp.flow.values.expressions import inverted
from ptx_lsp.flow.values.launch import WARP, Launch
from ptx_lsp.flow.values.value import Spread, Value
from ptx_lsp.work import Work

_MOST_TABLES = 256
_DEEPEST_CONDITION = 6


class Doubt(enum.IntEnum):
    """How far the threads that are really selected may fall short of a set."""

    NONE = 0
    """It is exactly these."""
    CTA = 1
    """All of them or none."""
    WARP = 2
    """In each warp, all of them or none."""
    BOUNDS = 3
    """Those that pass a test against an unknown bound, as in `i < n`."""
    THREAD = 4
    """Any of them."""


class Threads(NamedTuple):
    mask: int
    """A bit for each thread that may be selected. Without `.reqntid`, the last ones may not exist."""
    doubt: Doubt

    def both(self, other: "Threads") -> "Threads":
        mask = self.mask & other.mask
        return Threads(mask, max(self.doubt, other.doubt) if mask else Doubt.NONE)

    def either(self, other: "Threads") -> "Threads":
        for a, b in ((self, other), (other, self)):
            if not b.mask or (a.doubt is Doubt.NONE and a.mask | b.mask == a.mask):
                return a
        doubt = max(self.doubt, other.doubt)
        is_alike = self.mask == other.mask or doubt is Doubt.NONE
        return Threads(self.mask | other.mask, doubt if is_alike else Doubt.THREAD)


NOBODY = Threads(0, Doubt.NONE)
_DOUBTS = {Spread.CTA: Doubt.CTA, Spread.WARP: Doubt.WARP}


class Tables:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._tables: dict[Value, Sequence[int] | None] = {}
        self._holders: dict[Value, int | None] = {}

    def per_thread(self, value: Value) -> Work[Sequence[int] | None]:
        """The recursion is no deeper than `value.steps`."""
        if value.constant is not None:
            return [value.constant] * self.launch.size
        if value.steps is None:
            return None
        if value not in self._tables:
            columns = []
            for argument in value.arguments:
                columns.append((yield from self.per_thread(argument)))
            if len(self._tables) >= _MOST_TABLES:
                del self._tables[next(iter(self._tables))]
            self._tables[value] = self._tabulate(value, [c for c in columns if c is not None])
            yield
        return self._tables[value]

    def _tabulate(self, value: Value, columns: list[Sequence[int]]) -> Sequence[int] | None:
        if value.op == "special":
            return self.launch.per_thread(str(value.detail))
        if len(columns) < len(value.arguments):
            return None
        if isinstance(lane := value.detail, int):
            sources = [min(first + lane, self.launch.size - 1) for first in range(0, self.launch.size, WARP)]
            return [n for source in sources for n in repeat(columns[0][source], WARP)][: self.launch.size]
        compute = numbers.function(value.op, value.bits, value.arguments[0].bits)
        try:
            return list(map(compute, *columns)) if compute else None
        except ZeroDivisionError:
            return None

    def where(self, predicate: Value, truth: bool = True, depth: int = 0) -> Work[Threads]:
        everyone = self.launch.everyone
        if opposite := inverted(predicate):
            predicate, truth = opposite, not truth
        if predicate not in self._holders:
            table = yield from self.per_thread(predicate)
            self._holders[predicate] = None if table is None else members(table)
        if (holders := self._holders[predicate]) is not None:
            return Threads(holders if truth else everyone & ~holders, Doubt.NONE)
        if predicate.op in ("and", "or") and depth < _DEEPEST_CONDITION:
            a = yield from self.where(predicate.arguments[0], truth, depth + 1)
            b = yield from self.where(predicate.arguments[1], truth, depth + 1)
            return a.both(b) if (predicate.op == "and") == truth else a.either(b)
        is_bound = predicate.op in ("lt.u", "lt.s") and all(
            each.constant is None or each.constant >= WARP for each in predicate.arguments
        )
        return Threads(everyone, _DOUBTS.get(predicate.spread, Doubt.BOUNDS if is_bound else Doubt.THREAD))


_DIGITS = bytes.maketrans(b"\0\1", b"01")


def members(truths: Sequence[int]) -> int:
    """The set of the threads whose entry is 1."""
    return int(bytes(truths).translate(_DIGITS)[::-1], 2)


def each_thread(threads: int) -> list[int]:
    return [thread for thread, digit in enumerate(f"{threads:b}"[::-1]) if digit == "1"]
