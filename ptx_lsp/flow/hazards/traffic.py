"""What each instruction does to shared memory and to the copies in flight, for replaying a trial."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ptx_lsp.flow.accesses import accesses
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.trials import Course, Trace, certain
from ptx_lsp.flow.values import Value, values
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.semantics.operands import Operand
from ptx_lsp.semantics.symbols import Variable
from ptx_lsp.work import Work

_OPCODES = (
    "cp", "mbarrier", "fence", "membar", "bar", "barrier", "call", "wgmma", "ld", "st", "atom", "red",
    "ldmatrix", "stmatrix", "wmma", "clusterlaunchcontrol", "fabric",
)  # fmt: skip
_SMALLEST_BLOCK = 16
"""The size of a tile is in its tensor map or descriptor. This much of it is certain."""
_DESCRIPTOR_ADDRESS = 0x3FFF
_PLACES = ("place", "other place")


class Act(enum.Enum):
    LOAD = enum.auto()
    STORE = enum.auto()
    COPY = enum.auto()
    """`cp.async`."""
    COMMIT = enum.auto()
    WAIT = enum.auto()
    WAIT_ALL = enum.auto()
    """Also where the copies are handed over to an mbarrier."""
    BULK_LOAD = enum.auto()
    BULK_STORE = enum.auto()
    BULK_COMMIT = enum.auto()
    BULK_WAIT = enum.auto()
    PRODUCT = enum.auto()
    """A `wgmma`, which reads B from shared memory, and perhaps A."""
    EXPECT = enum.auto()
    POLL = enum.auto()
    """A wait at an mbarrier."""
    COMPLETE = enum.auto()
    """Something else that counts transactions at an mbarrier."""
    PROXY_FENCE = enum.auto()
    BARRIER = enum.auto()
    CALL = enum.auto()


_BY_NAME = {
    "cp.async": Act.COPY,
    "cp.async.commit_group": Act.COMMIT,
    "cp.async.wait_group": Act.WAIT,
    "cp.async.wait_all": Act.WAIT_ALL,
    "cp.async.mbarrier.arrive": Act.WAIT_ALL,
    "cp.async.bulk.commit_group": Act.BULK_COMMIT,
    "cp.async.bulk.wait_group": Act.BULK_WAIT,
    "mbarrier.expect_tx": Act.EXPECT,
    "mbarrier.complete_tx": Act.COMPLETE,
    "mbarrier.try_wait": Act.POLL,
    "mbarrier.test_wait": Act.POLL,
    "wgmma.mma_async": Act.PRODUCT,
    "wgmma.mma_async.sp": Act.PRODUCT,
    "bar": Act.BARRIER,
    "barrier": Act.BARRIER,
    "barrier.cluster": Act.BARRIER,
    "bar.warp.sync": Act.BARRIER,
    "call": Act.CALL,
}


class Event(NamedTuple):
    """Numbers are None where they are unknown, or depend on an input."""

    at: int
    act: Act
    place: range
    """The bytes of shared memory that it surely touches."""
    variable: Variable | None
    """What it touches, even where the place depends on an input."""
    size: int | None
    mbarrier: int | None


class Probe(NamedTuple):
    act: Act
    operands: dict[str, Operand]
    """Any of `place`, `other place`, `size` and `mbarrier`."""
    size: int | None = None


@dataclass(frozen=True, slots=True)
class Traffic:
    course: Course
    probes: dict[int, Probe]

    def having(self, *acts: Act) -> list[int]:
        return [index for index, probe in self.probes.items() if probe.act in acts]

    def operand(self, index: int, part: str) -> Operand:
        return self.probes[index].operands[part]

    def threads(self) -> list[int]:
        """Without `.reqntid`, a later thread might reach past a buffer that was sized for a smaller CTA."""
        launch = self.course.inputs.launch
        sample = [0, 1, launch.size - 1, 32, 128] if launch.exact else [0, 1]
        return [thread for thread in dict.fromkeys(sample) if thread < launch.size]

    def events(self, trace: Trace) -> Iterator[Event]:
        for step in trace.steps:
            if step.runs:
                act, operands, size = self.probes[step.at]
                numbers = dict(zip(operands, step.numbers, strict=True))
                size, mbarrier = certain(numbers.get("size", size)), certain(numbers.get("mbarrier"))
                for address in [numbers[part] for part in _PLACES if part in numbers] or [None]:
                    yield Event(step.at, act, *self._locate(act, address, size), size, mbarrier)

    def _locate(self, act: Act, address: int | None, size: int | None) -> tuple[range, Variable | None]:
        if address is None:
            return range(0), None
        start = (address & _DESCRIPTOR_ADDRESS) << 4 if act is Act.PRODUCT else address
        length = 0 if certain(address) is None else _SMALLEST_BLOCK if size is None else size
        return range(start, start + length), self.course.inputs.variable_at(start)


def overlap(a: range, b: range) -> bool:
    return max(a.start, b.start) < min(a.stop, b.stop)


def traffic(body: Body) -> Work[Traffic]:
    readers, probes = (yield from body.need(accesses)).readers, dict[int, Probe]()
    for index, instruction in body.having(*_OPCODES):
        probe = _probe(instruction)
        # A wait that has timed out says so only by its result.
        if probe and (probe.act is not Act.POLL or any(r in readers for r in instruction.registers_written)):
            probes[index] = probe
        yield
    return (yield from traffic_of(body, probes))


def traffic_of(body: Body, probes: dict[int, Probe]) -> Work[Traffic]:
    known, watched = (yield from body.need(values)), dict[int, tuple[Value, ...]]()
    for index, probe in probes.items():
        watched[index] = tuple(known.operand(index, operand) for operand in probe.operands.values())
        yield
    return Traffic((yield from Course.of(body, watched)), probes)


def _probe(instruction: Instruction) -> Probe | None:
    act, modifiers = _act(instruction), instruction.modifiers
    if act is None:
        return None
    parameters = instruction.plan.match.parameters
    named = {p.name: (position, p) for position, p in enumerate(parameters) if p}
    place = {Act.BULK_STORE: "src", Act.PRODUCT: "b_desc", Act.COPY: "dst", Act.BULK_LOAD: "dst"}.get(act)
    if act in (Act.LOAD, Act.STORE):
        place = next((name for name, (_, p) in named.items() if p.loads or p.stores), None)
    names = {
        "place": place,
        "other place": "a_desc",
        "size": "tx_count" if act is Act.EXPECT else "size",
        "mbarrier": "mbar",
    }
    if any(word.startswith((".multicast", ".cta_group::2")) for word in modifiers):
        del names["size"]  # Other CTAs' barriers count these bytes too.
    operands = {part: instruction.operands[named[name][0]] for part, name in names.items() if name in named}
    size = named[place][1].size if place in named else None
    if act is Act.COPY and isinstance(bytes_ := instruction.operands[2].value, int):
        size = bytes_
    return Probe(act, operands, size or (1 if act in (Act.LOAD, Act.STORE) else None))


def _act(instruction: Instruction) -> Act | None:
    name, modifiers = instruction.name, instruction.modifiers
    if name in _BY_NAME:
        return _BY_NAME[name]
    if ".expect_tx" in modifiers:
        return Act.EXPECT
    if ".proxy" in modifiers:
        return Act.PROXY_FENCE if any(word.startswith(".async") for word in modifiers) else None
    if any(word.startswith(".mbarrier::complete_tx") for word in modifiers):
        return Act.BULK_LOAD if instruction.opcode == "cp" and ".global" in modifiers else Act.COMPLETE
    if instruction.opcode == "cp":
        return Act.BULK_STORE if ".bulk_group" in modifiers else None
    if not instruction.slots.get("space", ".shared").startswith(".shared"):
        return None
    if name in ("st", "stmatrix") or name.startswith("wmma.store"):
        return Act.STORE
    return Act.LOAD if name in ("ld", "ldmatrix", "atom", "red") or name.startswith("wmma.load") else None
