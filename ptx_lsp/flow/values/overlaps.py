"""Whether one access comes after another, and whether their threads touch the same bytes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import control_flow
from ptx_lsp.flow.dominators import dominators, post_dominators
from ptx_lsp.flow.values.launch import WARP
from ptx_lsp.flow.values.memory import Access
from ptx_lsp.flow.values.threads import each_thread
from ptx_lsp.work import Work


class Footprint(NamedTuple):
    """What the threads of one access touch, from a base that is the same for them all."""

    offsets: Sequence[int]
    threads: int
    size: int

    def granules(self, grain: int) -> Iterator[tuple[int, int]]:
        """Each thread, with each aligned piece of `grain` bytes that it touches."""
        for thread in each_thread(self.threads):
            first = self.offsets[thread] // grain
            for granule in range(first, first + max(self.size // grain, 1)):
                yield thread, granule


def handovers(stored: Footprint, loaded: Footprint) -> Iterator[tuple[list[int], int]]:
    """Each thread that loads stored bytes, after the threads that store them."""
    grain = min(stored.size, loaded.size)
    writers: dict[int, list[int]] = {}
    for thread, granule in stored.granules(grain):
        writers.setdefault(granule, []).append(thread)
    for thread, granule in loaded.granules(grain):
        if granule in writers:
            yield writers[granule], thread


def across_warps(stored: Footprint, loaded: Footprint) -> tuple[int, int] | None:
    """A thread that stores, and one that loads those bytes although its own warp stores none of them."""
    warps: dict[int, set[int]] = {}
    for writers, reader in handovers(stored, loaded):
        if id(writers) not in warps:
            warps[id(writers)] = {writer // WARP for writer in writers}
        if reader // WARP not in warps[id(writers)]:
            return writers[0], reader
    return None


def is_followed_by(body: Body, first: Access, second: Access) -> Work[bool]:
    """Whether every path to the second passes the first, or every path from the first passes the second."""
    graph = yield from body.need(control_flow)
    a, b = graph.block_of(first.index), graph.block_of(second.index)
    if a == b:
        return first.index < second.index
    before, after = (yield from body.need(dominators)), (yield from body.need(post_dominators))
    return before.dominates(a, b) or after.dominates(b, a)
