"""Data that passes from one warp to another through shared memory, with no barrier in between."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.loops import Loop
from ptx_lsp.flow.values import (
    Access,
    Arrivals,
    Doubt,
    Iterations,
    Spread,
    Threads,
    Value,
    arrivals,
    iterations,
    memory_accesses,
)
from ptx_lsp.flow.values.overlaps import Footprint, Footprints, across_warps, is_followed_by
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.work import Work

_REMEMBERED = 16
"""How many accesses since the last barrier a new one is compared with."""
_MOST_BLOCKS_BETWEEN = 64


class Exchange(NamedTuple):
    store: Access
    load: Access
    writer: int
    reader: int
    goes_round: bool
    """The load is that of the next iteration."""


@dataclass(slots=True, eq=False)
class _Use:
    access: Access
    block: int
    base: dict[Value, int]
    """The terms of its address that are the same in all threads."""
    threads: Threads
    footprint: Footprint | None = None


def exchanges(body: Body) -> Work[list[Exchange]]:
    accesses = yield from body.need(memory_accesses)
    shared = {a.index: a for a in accesses if a.space == ".shared" and a.is_weak and a.parameter.size}
    if not shared:
        return []
    reach = yield from body.need(arrivals)
    search = _Search(body, (yield from body.need(iterations)), reach, Footprints(reach.values))
    yield from search.run(shared)
    return list(search.found.values())


@dataclass(slots=True)
class _Search:
    """Walks the blocks in order, and forgets the accesses at every barrier, on whichever path that is."""

    body: Body
    loops: Iterations
    reach: Arrivals
    footprints: Footprints
    waiting_loops: set[int] = field(default_factory=set)
    found: dict[int, Exchange] = field(default_factory=dict)

    def run(self, shared: dict[int, Access]) -> Work[None]:
        graph, waits, last_wait = self.loops.graph, (yield from self._waits()), 0
        stores, loads = deque[_Use](maxlen=_REMEMBERED), deque[_Use](maxlen=_REMEMBERED)
        first_loads: dict[int, list[_Use]] = {}  # For each loop, its loads above the first barrier.
        opening: list[_Use] = []
        for number in graph.order:
            if number in self.loops.exits:
                opening = first_loads[number] = []
            for index in graph.blocks[number].indices:
                if index in waits:
                    stores.clear()
                    loads.clear()
                    opening, last_wait = [], number
                elif index in shared and (use := (yield from self._use(shared[index], number))):
                    (stores if use.access.parameter.stores else loads).append(use)
                    if use.access.parameter.loads:
                        opening += [use][: _REMEMBERED - len(opening)]
                        yield from self._compare(stores, [use], self._follows)
                if not index % 256:
                    yield
            for header in graph.blocks[number].successors:
                if header in first_loads and self.loops.dominators.dominates(header, number):
                    yield from self._compare(stores, first_loads[header], self._goes_round)
            yield
        if not self.waiting_loops:
            final = [
                use for use in (*stores, *loads) if self.loops.dominators.dominates(last_wait, use.block)
            ]
            yield from self._compare(
                [u for u in stores if u in final], [u for u in loads if u in final], _run_apart
            )

    def _waits(self) -> Work[set[int]]:
        found, nests = set(), self.loops.loops
        for index, instruction in self.body.having("bar", "barrier", "mbarrier", "call", "atom", "ld"):
            if _may_wait(instruction):
                found.add(index)
                loop = nests.innermost.get(self.loops.graph.block_of(index))
                while loop and loop.header not in self.waiting_loops:
                    self.waiting_loops.add(loop.header)
                    loop = None if loop.outer is None else nests.by_header[loop.outer]
            yield
        return found

    def _use(self, access: Access, block: int) -> Work[_Use | None]:
        base = {term: factor for term, factor in access.form.terms.items() if term.steps is None}
        if any(term.spread > Spread.CTA for term in base):
            return None
        threads = yield from self.reach.accessing(access)
        return _Use(access, block, base, threads) if threads.mask and threads.doubt <= Doubt.BOUNDS else None

    def _compare(
        self, stores: Iterable[_Use], loads: Iterable[_Use], can_race: Callable[[_Use, _Use], Work[bool]]
    ) -> Work[None]:
        for load in loads:
            for store in stores:
                if load.access.index in self.found or store.base != load.base:
                    continue
                threads = across_warps(
                    (yield from self._footprint(store)), (yield from self._footprint(load))
                )
                if threads and (yield from can_race(store, load)):
                    goes_round = can_race == self._goes_round
                    self.found[load.access.index] = Exchange(store.access, load.access, *threads, goes_round)
                yield

    def _footprint(self, use: _Use) -> Work[Footprint]:
        use.footprint = use.footprint or (yield from self.footprints.of(use.access, use.threads.mask))
        return use.footprint

    def _follows(self, store: _Use, load: _Use) -> Work[bool]:
        """Whether the threads that are known to run the two can do so one after the other."""
        if store.threads.doubt > load.threads.doubt and not store.threads.doubt.is_all_or_none:
            return False
        if store.threads.doubt and load.threads.doubt:
            guards = [self.reach.values.guard(each.access.index) for each in (store, load)]
            if not (yield from is_followed_by(self.body, store.access, load.access)):
                return False
            for guard in filter(None, guards if guards[0] is not guards[1] else ()):
                if (yield from self.reach.values.where(guard)).doubt:
                    return False
        return self._leads(store.block, load.block)

    def _goes_round(self, store: _Use, load: _Use) -> Work[bool]:
        loops = self.loops
        loop = loops.loops.innermost.get(store.block)
        if not loop or loops.loops.innermost.get(load.block) is not loop or len(loop.latches) > 1:
            return False
        if not (self._is_steady(store, loop) and self._is_steady(load, loop)):
            return False
        lasts = yield from loops.last_run(load.access.index, loop)
        return (lasts is None or max(lasts) > 0) and self._leads(store.block, loop.latches[0])

    def _is_steady(self, use: _Use, loop: Loop) -> bool:
        """Whether the same threads touch the same bytes in each iteration."""
        conditions = self.loops.conditions(use.access.index, loop)
        return (
            conditions is not None
            and all(each.steps is not None for each in conditions)
            and all(self.loops.is_invariant(term, loop) for term in use.base)
            and self.reach.blocks[loop.header].doubt.is_all_or_none
        )

    def _leads(self, start: int, goal: int) -> bool:
        """Whether a path joins two blocks without going round a loop, or past one that has a barrier."""
        loops, found = self.loops, [start]
        for block in found:
            if block == goal or len(found) > _MOST_BLOCKS_BETWEEN:
                return block == goal
            for successor in loops.graph.blocks[block].successors:
                if successor in found or loops.dominators.dominates(successor, block):
                    continue
                is_waiting = successor in self.waiting_loops
                if not is_waiting or loops.loops.contains(loops.loops.by_header[successor], goal):
                    found.append(successor)
        return False


def _run_apart(store: _Use, load: _Use) -> Work[bool]:
    """After the last barrier, nothing orders warps that have different work."""
    yield
    return not (store.threads.doubt or load.threads.doubt or store.threads.mask & load.threads.mask)


def _may_wait(instruction: Instruction) -> bool:
    if instruction.opcode == "ld":
        return "volatile" in instruction.traits
    return ".warp" not in instruction.modifiers
