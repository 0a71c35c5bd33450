"""Warp-wide instructions that only a part of the warp comes to.

Lanes of one warp run in trials with the same inputs. Where they pass different warp-wide instructions,
one lane has skipped what another waits at. A lane that just leaves is no fault: nobody waits for it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import control_flow
from ptx_lsp.flow.loops import loops
from ptx_lsp.flow.trials import Course, Guess, Step, Trace, certain
from ptx_lsp.flow.values import WARP, Doubt, Spread, Value, arrivals, values
from ptx_lsp.flow.values.numbers import mask
from ptx_lsp.semantics.generated import is_generated
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.semantics.operands import Operand
from ptx_lsp.work import Work

WARP_WIDE = (
    "bar", "barrier", "shfl", "vote", "match", "redux", "elect", "ldmatrix", "stmatrix", "movmatrix",
    "mma", "wmma", "wgmma", "tcgen05", "setmaxnreg",
)  # fmt: skip
_LEAVING = ("bra", "brx", "ret", "exit", "trap")
_LAUNCHES = 6
_MOST_PAIRS = 6


class Split(NamedTuple):
    at: int
    """The warp-wide instruction."""
    cause: int
    """The branch that parts the lanes, or the instruction itself if its guard does."""
    inside: int
    outside: int
    """A thread that runs it, and one of the same warp that does not."""
    by_input: bool
    """With other arguments or data, the warp may stay together."""


def member_mask(instruction: Instruction) -> Operand | None:
    for position, parameter in enumerate(instruction.plan.match.parameters):
        if parameter and parameter.name == "membermask":
            return instruction.operands[position]
    return None


def splits(body: Body) -> Work[list[Split]]:
    if not body.has(*WARP_WIDE) or not (yield from _may_split(body)):
        return []
    course = yield from Course.of(body, (yield from _with_masks(body)))
    in_loops, found = (yield from body.need(_in_uneven_loops)), dict[int, Split]()
    is_compiled = is_generated(body.function)
    for seed in range(_LAUNCHES):
        traces: dict[int, Trace] = {}
        for pair in _pairs(course):
            for thread in pair:
                traces[thread] = traces.get(thread) or (yield from course.run(seed, thread))
            split = _compare(body, course, traces[pair[0]], traces[pair[1]])
            # An `if (i < n)` is there to split, but the bound of a loop is often whole warps by contract.
            if split and not (split.by_input and (is_compiled or split.at in in_loops)):
                found.setdefault(split.cause, split)
            yield
    return list({split.at: split for split in found.values()}.values())


def omissions(body: Body) -> Work[list[tuple[int, int, int]]]:
    """Each instruction whose member mask lacks a thread that runs it, with that thread and its mask."""
    if not body.function.is_kernel or not body.has("bar", "shfl", "vote", "match", "redux", "elect"):
        return []
    watched = yield from _with_masks(body)
    partial = {index: m for index, m in watched.items() if m and ~(m[0].constant or 0) & mask(WARP)}
    if not partial:
        return []
    course, found = (yield from Course.of(body, partial)), dict[int, tuple[int, int, int]]()
    fixed = [members.constant for (members,) in partial.values() if members.constant is not None]
    lacking = [(~members & (members + 1)).bit_length() - 1 for members in fixed]
    threads = [
        t for t in dict.fromkeys([*lacking, *course.inputs.threads()]) if t < course.inputs.launch.size
    ]
    for seed in range(_LAUNCHES):
        for thread in threads[: 2 * _MOST_PAIRS]:
            for step in (yield from course.run(seed, thread)).steps:
                members = certain(step.numbers[0]) if step.runs else None
                if members is not None and not members >> thread % WARP & 1:
                    found.setdefault(step.at, (step.at, thread, members & mask(WARP)))
    return list(found.values())


def _with_masks(body: Body) -> Work[dict[int, tuple[Value, ...]]]:
    """The aligned instructions, and those with a member mask."""
    known, watched = (yield from body.need(values)), dict[int, tuple[Value, ...]]()
    for index, instruction in body.having(*WARP_WIDE):
        if members := member_mask(instruction):
            watched[index] = (known.operand(index, members),)
        elif "aligned" in instruction.traits:
            watched[index] = ()
        yield
    return watched


def _may_split(body: Body) -> Work[bool]:
    """A cheap look first, as in most functions whole warps come to each of these instructions."""
    known, reached = (yield from body.need(values)), (yield from body.need(arrivals))
    if (yield from body.need(_in_uneven_loops)):
        return True
    for index, _ in body.having(*WARP_WIDE):
        threads = yield from reached.running(index)
        if threads.doubt >= Doubt.BOUNDS or known.launch.splits_a_warp(threads.mask, known.launch.everyone):
            return True
        yield
    return False


def _in_uneven_loops(body: Body) -> Work[set[int]]:
    """The warp-wide instructions in loops that lanes may go round a different number of times."""
    graph, nests = (yield from body.need(control_flow)), (yield from body.need(loops))
    uneven, found = set[int | None](), set[int]()
    for block, condition in (yield from body.need(values)).conditions.items():
        if condition.spread is Spread.THREAD and (loop := nests.innermost.get(block)):
            ways = graph.blocks[block].successors
            if any(way == loop.header or not nests.contains(loop, way) for way in ways):
                uneven.add(loop.header)
        yield
    for header, loop in reversed(nests.by_header.items()):
        if loop.outer in uneven:
            uneven.add(header)
    for index, _ in body.having(*WARP_WIDE) if uneven else ():
        if (loop := nests.innermost.get(graph.block_of(index))) and loop.header in uneven:
            found.add(index)
        yield
    return found


def _pairs(course: Course) -> list[tuple[int, int]]:
    """The first lane of a warp against its last, and against a lane that the code compares with."""
    last = course.inputs.launch.size - 1
    pairs = (
        (thread - thread % WARP, other)
        for thread in course.inputs.threads()
        for other in (min(thread - thread % WARP + WARP - 1, last), thread)
    )
    return [pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1]][:_MOST_PAIRS]


class _Lane(NamedTuple):
    """A trace from where it last met the other lane."""

    trace: Trace
    ahead: list[Step]


def _compare(body: Body, course: Course, a: Trace, b: Trace) -> Split | None:
    both = 1 << a.thread % WARP | 1 << b.thread % WARP
    # With a mask that is unknown in either lane, there is no telling which instructions pair up.
    unclear = {_kind(body, s) for s in (*a.steps, *b.steps) if s.numbers and certain(s.numbers[0]) is None}

    def meetings(trace: Trace) -> list[Step]:
        steps = (step for step in trace.steps if step.runs and _kind(body, step) not in unclear)
        return [step for step in steps if not step.numbers or (step.numbers[0] or 0) & both == both]

    ours, theirs = meetings(a), meetings(b)
    met = _common_length([_kind(body, step) for step in ours], [_kind(body, step) for step in theirs])
    outside, inside = sorted([_Lane(a, ours[met:]), _Lane(b, theirs[met:])], key=_rank)
    if outside.ahead and _returns_to(outside, inside) and not _returns_to(inside, outside):
        inside, outside = outside, inside
    if not inside.ahead or not (outside.ahead or _works_on(body, course, inside, outside.trace)):
        return None
    cause, is_guess = _cause(course, inside, outside.trace)
    if cause is None:
        return None
    return Split(inside.ahead[0].at, cause, inside.trace.thread, outside.trace.thread, is_guess)


def _rank(lane: _Lane) -> tuple[int, int]:
    """The lane with more to do is the one inside the branch."""
    return len(lane.ahead), -lane.ahead[0].at if lane.ahead else 0


def _returns_to(lane: _Lane, other: _Lane) -> bool:
    """Whether a lane later comes to the instruction where the other waits."""
    return any(step.at == other.ahead[0].at for step in lane.ahead)


def _kind(body: Body, step: Step) -> int | str:
    """Lanes with a member mask may meet at different instructions, if those are spelled alike."""
    return body.instructions[step.at].mnemonic if step.numbers else step.at


def _common_length(a: Sequence[object], b: Sequence[object]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _works_on(body: Body, course: Course, inside: _Lane, outside: Trace) -> bool:
    """Whether a lane that meets nobody again has a share in what follows, and so has not just left."""
    if not (outside.finished and inside.trace.finished):
        return False
    step = inside.ahead[0]
    # These wait until the other lanes have left, and go on without them. A shuffle may read from one.
    if step.numbers and body.instructions[step.at].opcode != "shfl":
        return False
    last_lap = max(each.lap for each in inside.ahead if each.at == step.at)
    blocks, before = course.graph.blocks, inside.trace.blocks[: last_lap + 1]
    shared = [
        blocks[n].indices for n in set(inside.trace.blocks).difference(before).intersection(outside.blocks)
    ]
    if any(each.at == step.at and not each.runs for each in outside.steps):
        shared.append(range(step.at + 1, blocks[before[-1]].stop))
    work = (body.instructions[index] for indices in shared for index in indices)
    return any(each.opcode not in _LEAVING and not each.is_guarded for each in work)


def _cause(course: Course, inside: _Lane, outside: Trace) -> tuple[int | None, bool]:
    """The last branch that took one lane a way which the other never took, and whether it was by a guess."""
    step, path = inside.ahead[0], inside.trace.blocks
    for skipped in outside.steps:
        if skipped.at == step.at and not skipped.runs:
            return step.at, Guess in (type(skipped.runs), type(step.runs))
    theirs, their_edges = set(outside.blocks), set(pairwise(outside.blocks))
    laps = (
        n
        for n in reversed(range(step.lap))
        if path[n] in theirs and (path[n], path[n + 1]) not in their_edges
    )
    lap = next(laps, _common_length(path, outside.blocks) - 1)
    if path[lap] not in course.known.conditions:
        return None, False
    return course.graph.blocks[path[lap]].stop - 1, lap in inside.trace.guessed
