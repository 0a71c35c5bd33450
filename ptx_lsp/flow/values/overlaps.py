"""Whether one access comes after another, and whether their threads touch the same bytes."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import control_flow
from ptx_lsp.flow.dominators import dominators, post_dominators
from ptx_lsp.flow.values.launch import WARP
from ptx_lsp.flow.values.linear import Linear
from ptx_lsp.flow.values.memory import Access
from ptx_lsp.flow.values.queries import Values
from ptx_lsp.flow.values.threads import each_thread
from ptx_lsp.work import Work

_WIDEST = 2**18
"""More bytes than shared memory has."""
_MOST_PATTERNS = 32


class Footprint(NamedTuple):
    """The bytes that some threads touch, from a base that they share. Bit 0 of a mask is byte `start`."""

    start: int
    by_warp: list[int]
    by_all: int
    offsets: dict[int, int]
    """For each thread, from `start`."""
    size: int

    def thread_at(self, byte: int, warp: int | None = None) -> int:
        touching = (t for t, offset in self.offsets.items() if 0 <= byte - self.start - offset < self.size)
        return next(thread for thread in touching if warp in (None, thread // WARP))

    def moved(self, bits: int, other: "Footprint") -> int:
        """One of its masks, counted from the start of another footprint."""
        gap = self.start - other.start
        return 0 if gap > _WIDEST else bits << gap if gap >= 0 else bits >> -gap

    def meets(self, other: "Footprint") -> bool:
        return bool(self.moved(self.by_all, other) & other.by_all)


@dataclass(frozen=True, slots=True)
class Footprints:
    """Unrolled code repeats a few patterns at many offsets, so the patterns are kept."""

    values: Values
    _patterns: dict[object, Footprint] = field(default_factory=dict)

    def of(self, access: Access, threads: int) -> Work[Footprint]:
        """Terms that are no known functions of the thread are left to the base."""
        terms = {term: factor for term, factor in access.form.terms.items() if term.steps is not None}
        key = (threads, access.parameter.size, *terms.items())
        if key not in self._patterns:
            if len(self._patterns) >= _MOST_PATTERNS:
                self._patterns.clear()
            sums, _ = yield from self.values.sum_per_thread(Linear(terms, 0))
            self._patterns[key] = yield from _pattern(sums, threads, access.parameter.size or 1)
        pattern = self._patterns[key]
        return Footprint(pattern.start + access.form.offset, *pattern[1:])


def _pattern(sums: Sequence[int], threads: int, size: int) -> Work[Footprint]:
    start = min((sums[thread] for thread in each_thread(threads)), default=0)
    offsets = {t: sums[t] - start for t in each_thread(threads) if sums[t] - start < _WIDEST}
    by_warp = [0] * -(-len(sums) // WARP)
    for thread, offset in offsets.items():
        by_warp[thread // WARP] |= (1 << size) - 1 << offset
        if not thread % 128:
            yield
    return Footprint(start, by_warp, functools.reduce(operator.or_, by_warp), offsets, size)


def across_warps(stored: Footprint, loaded: Footprint) -> tuple[int, int] | None:
    """A thread that stores, and one that loads those bytes although its own warp stores none of them."""
    for warp, bits in enumerate(loaded.by_warp if loaded.meets(stored) else ()):
        if foreign := loaded.moved(bits, stored) & (stored.by_all ^ stored.by_warp[warp]):
            byte = stored.start + (foreign & -foreign).bit_length() - 1
            return stored.thread_at(byte), loaded.thread_at(byte, warp)
    return None


def is_followed_by(body: Body, first: Access, second: Access) -> Work[bool]:
    """Whether every path to the second passes the first, or every path from the first passes the second."""
    graph = yield from body.need(control_flow)
    a, b = graph.block_of(first.index), graph.block_of(second.index)
    if a == b:
        return first.index < second.index
    before, after = (yield from body.need(dominators)), (yield from body.need(post_dominators))
    return before.dominates(a, b) or after.dominates(b, a)
