from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from ptx_lsp.checks.registry import rule
from ptx_lsp.findings import LINE, Finding, Related, Severity
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.values import (
    WARP,
    Access,
    Arrivals,
    Doubt,
    Iterations,
    Spread,
    arrivals,
    iterations,
    memory_accesses,
)
from ptx_lsp.flow.values.overlaps import Footprint, across_warps, is_followed_by
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.work import Work

_REMEMBERED = 16
"""How many stores since the last barrier a load is compared with."""
_MOST_BLOCKS_BETWEEN = 64
_FEWEST_COMPARISONS = 128
"""Comparing two accesses visits every thread, so a function gets these, and one more for each 64 accesses."""


@rule("shared-race", Severity.WARNING)
def shared_race(body: Body) -> Iterator[Finding | None]:
    """A warp can read what another warp stored in shared memory only after a barrier.

    Warps run at their own pace, so without one the load may come first and return the old value.
    `bar.warp.sync` and fences do not wait for other warps. The rule needs `.reqntid` or `.maxntid`, and
    addresses that are known functions of `%tid`. Anything between the two accesses that might be a
    hand-made barrier, such as an atomic or a volatile load, keeps it silent.

    Wrong:
        .reqntid 64
        .shared .align 4 .u32 note;
        mov.u32 %r8, %tid.x;
        setp.eq.u32 %p8, %r8, 0;
        @%p8 st.shared.u32 [note], %r0;
        ld.shared.u32 %r9, [note];

    Right:
        .reqntid 64
        .shared .align 4 .u32 note;
        mov.u32 %r8, %tid.x;
        setp.eq.u32 %p8, %r8, 0;
        @%p8 st.shared.u32 [note], %r0;
        bar.sync 0;
        ld.shared.u32 %r9, [note];
    """
    if (body.function.tuning(".reqntid") or body.function.tuning(".maxntid") or 0) <= WARP:
        return
    accesses = yield from body.need(memory_accesses)
    shared = {a.index: a for a in accesses if a.space == ".shared" and a.is_weak and a.parameter.size}
    if not shared:
        return
    loops, reach = (yield from body.need(iterations)), (yield from body.need(arrivals))
    search = _Search(body, loops, reach, _FEWEST_COMPARISONS + len(accesses) // 64)
    yield from search.run(shared)


@dataclass(slots=True)
class _Search:
    """Walks the blocks in order, and forgets the stores at every barrier, on whichever path that is."""

    body: Body
    loops: Iterations
    reach: Arrivals
    comparisons: int
    waiting_loops: set[int] = field(default_factory=set)
    reported: set[int] = field(default_factory=set)

    def run(self, shared: dict[int, Access]) -> Iterator[Finding | None]:
        graph = self.loops.graph
        waits = yield from self._waits()
        stores: deque[Access] = deque(maxlen=_REMEMBERED)
        first_loads: dict[int, list[Access]] = {}
        """For each loop, its loads above the first barrier."""
        opening: list[Access] = []
        for number in graph.order:
            if number in self.loops.exits:
                opening = first_loads[number] = []
            for index in graph.blocks[number].indices:
                if index in waits:
                    stores.clear()
                    opening = []
                elif (access := shared.get(index)) and access.parameter.stores:
                    stores.append(access)
                elif access:
                    opening += [access][: _REMEMBERED - len(opening)]
                    yield (yield from self._race(list(stores), access, None))
                elif not index % 256:
                    yield None
            for header in graph.blocks[number].successors:
                for load in first_loads.get(header, ()):
                    yield (yield from self._race(list(stores), load, number))
            yield None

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

    def _race(self, stores: list[Access], load: Access, latch: int | None) -> Work[Finding | None]:
        """With a latch, the load is that of the next iteration."""
        for store in reversed(stores):
            if load.index in self.reported or not self.comparisons or not _have_one_base(store, load):
                continue
            if not (
                self._goes_round(store, load, latch)
                if latch is not None
                else (yield from self._follows(store, load))
            ):
                continue
            self.comparisons -= 1
            if threads := across_warps(
                (yield from self._footprint(store)), (yield from self._footprint(load))
            ):
                self.reported.add(load.index)
                return _finding(store, load, *threads, is_earlier_iteration=latch is not None)
            yield
        return None

    def _follows(self, store: Access, load: Access) -> Work[bool]:
        """Whether the threads that are known to run the two can do so one after the other."""
        storing, loading = (yield from self.reach.accessing(store)), (yield from self.reach.accessing(load))
        doubts = sorted([storing.doubt, loading.doubt])
        if doubts[1] > Doubt.BOUNDS or storing.doubt > max(loading.doubt, Doubt.CTA):
            return False
        if doubts[0] > Doubt.NONE:
            guards = [self.reach.values.guard(each.index) for each in (store, load)]
            if not (yield from is_followed_by(self.body, store, load)):
                return False
            for guard in filter(None, guards if guards[0] is not guards[1] else ()):
                if (yield from self.reach.values.where(guard)).doubt:
                    return False
        graph = self.loops.graph
        return self._leads(graph.block_of(store.index), graph.block_of(load.index))

    def _goes_round(self, store: Access, load: Access, latch: int) -> bool:
        loops, graph = self.loops, self.loops.graph
        loop, block = loops.loops.innermost.get(latch), graph.block_of(store.index)
        if not loop or any(
            loops.loops.innermost.get(graph.block_of(a.index)) is not loop for a in (store, load)
        ):
            return False
        conditions = [loops.conditions(each.index, loop) for each in (store, load)]
        return (
            all(found is not None and all(p.steps is not None for p in found) for found in conditions)
            and all(loops.is_invariant(term, loop) for term in load.form.terms)
            and self.reach.blocks[loop.header].doubt <= Doubt.CTA
            and self._leads(block, latch)
            and self._leads(loop.header, graph.block_of(load.index))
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
                if successor not in self.waiting_loops or loops.loops.contains(
                    loops.loops.by_header[successor], goal
                ):
                    found.append(successor)
        return False

    def _footprint(self, access: Access) -> Work[Footprint]:
        offsets, _ = yield from self.reach.values.sum_per_thread(access.form)
        return Footprint(offsets, (yield from self.reach.accessing(access)).mask, access.parameter.size or 1)


def _may_wait(instruction: Instruction) -> bool:
    if instruction.opcode == "ld":
        return "volatile" in instruction.traits
    return ".warp" not in instruction.modifiers


def _have_one_base(store: Access, load: Access) -> bool:
    """Whether the two addresses differ only by known functions of the thread."""
    bases = [{t: n for t, n in access.form.terms.items() if t.steps is None} for access in (store, load)]
    return bases[0] == bases[1] and all(term.spread <= Spread.CTA for term in bases[0])


def _finding(store: Access, load: Access, writer: int, reader: int, *, is_earlier_iteration: bool) -> Finding:
    when = " in the iteration before" if is_earlier_iteration else ""
    message = (
        f"thread {reader} reads what thread {writer}, of another warp, stores at line {LINE}{when}, "
        "with no barrier in between: it may get the old value"
    )
    return Finding(load.operand.span, message, (Related(store.operand.span, "the other warp stores here"),))
