"""The values that are live after an instruction, grouped by name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.liveness import liveness
from ptx_lsp.flow.loops import loops
from ptx_lsp.ide.phrases import counted
from ptx_lsp.isa.arguments import Kind
from ptx_lsp.semantics.symbols import Register, split_number
from ptx_lsp.work import Work, batches

_STEM = re.compile(r"[%$_]*[A-Za-z]?[a-z]*")
_LISTED_NAMES = 10


@dataclass(frozen=True, slots=True)
class Group:
    label: str
    """A pattern such as `next*`, a single name, `pointers` or `others`."""
    registers: int
    names: tuple[str, ...]
    is_pattern: bool = False

    @property
    def listed(self) -> str:
        """The first few names."""
        more = len(self.names) - _LISTED_NAMES
        return ", ".join(self.names[:_LISTED_NAMES]) + (f" and {more} more" if more > 0 else "")


@dataclass(frozen=True, slots=True)
class LiveSet:
    groups: tuple[Group, ...]
    """The largest first."""
    predicates: Group
    idle: Group
    """What is carried through the innermost loop, but neither read nor written in it."""
    loop_line: int | None
    """Where that loop starts, counted from 1."""

    @property
    def idle_heading(self) -> str:
        cost = counted(self.idle.registers, "register")
        return f"Carried through the loop at line {self.loop_line} but not used in it ({cost})"


def live_set(body: Body, index: int) -> Work[LiveSet]:
    live = yield from body.need(liveness)
    found = yield from live.live_after(index)
    values = {register for register in found if register.words}
    pointers = yield from _pointers(body, values)
    loop_line, used = yield from _loop_around(body, index)
    idle = values - used if loop_line else set()
    return LiveSet(
        _grouped(values, pointers), _group("predicates", found - values), _group("idle", idle), loop_line
    )


def _pointers(body: Body, candidates: set[Register]) -> Work[set[Register]]:
    pointers, open_ = set(), set(candidates)
    for batch in batches(body.instructions, 32):
        for instruction in batch:
            if "[" in instruction.statement.text and not open_.isdisjoint(instruction.registers_read):
                for operand in instruction.operands:
                    bases = operand.items[0].registers if operand.kind is Kind.ADDRESS else ()
                    pointers.update(open_.intersection(bases))
                    open_.difference_update(bases)
                yield
        yield
    return pointers


def _loop_around(body: Body, index: int) -> Work[tuple[int | None, set[Register]]]:
    """The first line of the innermost loop, and the registers that it touches."""
    graph, nest = (yield from body.need(liveness)).graph, (yield from body.need(loops))
    loop, used = nest.innermost.get(graph.block_of(index)), set[Register]()
    if loop is None:
        return None, used
    for block in nest.innermost:
        for batch in batches(graph.blocks[block].indices if nest.contains(loop, block) else ()):
            for instruction in map(body.instructions.__getitem__, batch):
                used.update(instruction.registers_read, instruction.registers_written)
            yield
        yield
    return body.instructions[graph.blocks[loop.header].start].statement.line + 1, used


def _grouped(values: set[Register], pointers: set[Register]) -> tuple[Group, ...]:
    """Names belong together when they start alike and are of one type."""
    alike: dict[tuple[str, str], list[Register]] = {}
    for register in values - pointers:
        stem = _STEM.match(register.name)
        alike.setdefault((stem[0] if stem else "", register.type), []).append(register)
    groups, others = [], []
    for members in alike.values():
        names = _names(members)
        if len(members) == 1:
            others += members
        else:
            prefix = _common_start(min(names), max(names)).rstrip("0123456789")
            groups.append(_group(f"{prefix}*" if len(names) > 1 else names[0], members, is_pattern=True))
    groups.sort(key=lambda group: (-group.registers, group.label))
    rest = _group("pointers", pointers), _group("others", others)
    return (*groups, *(group for group in rest if group.names))


def _common_start(first: str, last: str) -> str:
    return next(first[:size] for size in range(len(first), -1, -1) if last.startswith(first[:size]))


def _group(label: str, members: Iterable[Register], *, is_pattern: bool = False) -> Group:
    registers = list(members)
    return Group(label, sum(register.words for register in registers), _names(registers), is_pattern)


def _names(registers: Sequence[Register]) -> tuple[str, ...]:
    """The lanes of a vector register go under its name."""

    def natural(name: str) -> tuple[str, int]:
        stem, number = split_number(name)
        return stem, number or 0

    return tuple(sorted({register.name.partition(".")[0] for register in registers}, key=natural))
