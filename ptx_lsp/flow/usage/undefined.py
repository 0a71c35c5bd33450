"""Reads of registers that nothing has written.

Where no write can come first, that is the fault. Where one may, the code is often right: it computes
with the missing value, and then discards it. So a trial has to carry the value to an effect.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptx_lsp.flow.accesses import CARRY, Accesses, accesses
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import control_flow
from ptx_lsp.flow.liveness import propagate
from ptx_lsp.flow.reaching import ENTRY, definitions
from ptx_lsp.flow.trials import Course, Step, Trace
from ptx_lsp.flow.usage.dead import dead_work, has_effect
from ptx_lsp.flow.values import Value, Values, values
from ptx_lsp.semantics.generated import is_generated
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.semantics.operands import Operand
from ptx_lsp.semantics.symbols import Literal, Register, Use
from ptx_lsp.work import Work

_TRIALS = 48
_TAKES_PARTS = frozenset({"bfi", "prmt", "shf", "lop3", "slct", "tex", "tld4", "suld", "sust", "sured"})
"""These ignore parts of their operands."""
_TAKES_OTHER_LANES = frozenset({"shfl", "vote", "match", "redux", "movmatrix"})
_MIXES_LANES = frozenset({"mma", "wmma", "wgmma"})
_CARRIES_UNDEFINED = frozenset({"mov", "st", "call", "shfl", "cvt"}) | _MIXES_LANES
"""Where a compiler puts a value that the source left open."""


class UndefinedRead(NamedTuple):
    at: int
    register: Register
    always: bool
    """No write can come before it."""


class _Stain(NamedTuple):
    """What a register holds that comes from an undefined value."""

    read: UndefinedRead | None
    """The first read on the way here; None while the register itself is unwritten."""
    is_mixed: bool = False
    """It went through a matrix product, and may well have ended in other lanes."""


def undefined_reads(body: Body) -> Work[list[UndefinedRead]]:
    """The first for each register, in the order of the text."""
    suspects = (yield from _suspects(body)) + (yield from _carry_suspects(body))
    if is_generated(body.function):
        suspects = [
            s for s in suspects if s.always and body.instructions[s.at].opcode not in _CARRIES_UNDEFINED
        ]
    if not suspects:
        return []
    unneeded = (yield from body.need(dead_work)).unneeded
    suspects = [suspect for suspect in suspects if suspect.at not in unneeded]
    found = {suspect.register: suspect for suspect in reversed(suspects) if suspect.always}
    if doubtful := {suspect.register for suspect in suspects} - found.keys():
        for read in (yield from _witnessed(body, doubtful)):
            found.setdefault(read.register, read)
    return sorted(found.values(), key=lambda read: (read.at, read.register.name))


def _suspects(body: Body) -> Work[list[UndefinedRead]]:
    """The reads that some path reaches with no unguarded write on it."""
    defined, used = (yield from body.need(definitions)), (yield from body.need(accesses))
    shows_in: defaultdict[int, list[int]] = defaultdict(list)
    for definition in (*defined.merges, *defined.overwritten):
        for source in defined.sources(definition):
            shows_in[source].append(definition)
        yield
    unset = yield from _spread([ENTRY], shows_in)
    reads, updates = [], set()
    for index, seen in enumerate(defined.reads):
        if not unset.isdisjoint(seen):
            reads += [
                (index, *pair) for pair in zip(used.reads[index], seen, strict=False) if pair[1] in unset
            ]
        if not index % 256:
            yield
    # `add a, a, b` gives `a` a value only if it had one.
    for index, register, definition in reads:
        if register in used.writes[index] and not _may_ignore(body.instructions[index]):
            updates.add(update := defined.first_written[index] + used.writes[index].index(register))
            shows_in[definition].append(update)
        yield
    writes = [d for d in (*shows_in, *unset) if defined.writer[d] is not None and d not in updates]
    is_set = yield from _spread(writes, shows_in)
    return [
        UndefinedRead(index, register, definition not in is_set and not _may_ignore(body.instructions[index]))
        for index, register, definition in reads
        if register.use is not Use.PARAMETER
    ]


def _spread(start: Iterable[int], edges: dict[int, list[int]]) -> Work[set[int]]:
    pending, reached = list(start), set[int]()
    while pending:
        if (node := pending.pop()) not in reached:
            reached.add(node)
            pending += edges.get(node, ())
            yield
    return reached


def _carry_suspects(body: Body) -> Work[list[UndefinedRead]]:
    used, graph = (yield from body.need(accesses)), (yield from body.need(control_flow))
    if CARRY not in used.readers:
        return []
    first_write: dict[int, int] = {}
    first_sure_write: dict[int, int] = {}
    for index in used.writers.get(CARRY, ()):
        first_write.setdefault(block := graph.block_of(index), index)
        if not body.instructions[index].is_guarded:
            first_sure_write.setdefault(block, index)
        yield
    none, writes = [0] * len(graph.blocks), [int(n in first_write) for n in range(len(graph.blocks))]
    written = yield from propagate(graph.order, [b.successors for b in graph.blocks], none, writes, none)
    found, reached = [], set(graph.order)
    for index in used.readers[CARRY]:
        if (block := graph.block_of(index)) in reached and first_sure_write.get(block, index) >= index:
            found.append(
                UndefinedRead(index, CARRY, not written[block] and first_write.get(block, index) >= index)
            )
        yield
    return found


def _may_ignore(instruction: Instruction) -> bool:
    """Whether its result can be sound though an operand is not, as with `xor a, a, a`."""
    opcode = instruction.opcode
    if opcode == "wgmma":
        return _scale(instruction).value != 1
    if opcode == "mov":
        return len(instruction.registers_read) > 1 + instruction.is_guarded
    if opcode in ("and", "mul"):
        return any(type(s) is Literal and s.number and s.number.value == 0 for s in instruction.symbols)
    return opcode == "selp" or opcode in _TAKES_PARTS or _cancels(instruction)


def _cancels(instruction: Instruction) -> bool:
    return instruction.opcode in ("xor", "sub") and instruction.symbols[-1] is instruction.symbols[-2]


def _scale(product: Instruction) -> Operand:
    """The operand of `wgmma.mma_async` that says whether the accumulator is read."""
    names = [parameter and parameter.name for parameter in product.plan.match.parameters]
    return product.operands[names.index("scale_d")]


def _witnessed(body: Body, registers: set[Register]) -> Work[list[UndefinedRead]]:
    used, known = (yield from body.need(accesses)), (yield from body.need(values))
    watched: dict[int, tuple[Value, ...]] = {}
    pending, seen = list(registers), set(registers)
    while pending:
        register = pending.pop()
        for index in (*used.readers.get(register, ()), *used.writers.get(register, ())):
            if index not in watched:
                watched[index] = _deciders(body.instructions[index], index, known)
            if register in used.reads[index]:
                pending += (new := set(used.writes[index]) - seen)
                seen |= new
            yield
    course = yield from Course.of(body, watched)
    threads, found = course.inputs.threads(), list[UndefinedRead]()
    for seed in range(_TRIALS):
        trace = yield from course.run(seed, threads[seed % len(threads)])
        found += yield from _follow(body, used, trace, registers)
    return sorted(found, key=lambda read: read.at)


def _deciders(instruction: Instruction, index: int, known: Values) -> tuple[Value, ...]:
    return tuple(known.operand(index, operand) for operand in _deciding(instruction))


def _deciding(instruction: Instruction) -> tuple[Operand, ...]:
    """The operands that can make it ignore the others."""
    match instruction.opcode:
        case "selp":
            return instruction.operands[3:]
        case "and" | "or" | "mul" | "setp" if instruction.opcode != "mul" or ".lo" in instruction.modifiers:
            return instruction.operands[3 if instruction.opcode == "setp" else 1 :]
        case "wgmma":
            return (_scale(instruction),)
    return ()


def _follow(body: Body, used: Accesses, trace: Trace, unwritten: set[Register]) -> Work[list[UndefinedRead]]:
    stains, found = dict.fromkeys(unwritten, _Stain(None)), []
    for count, step in enumerate(trace.steps):
        instruction, read = body.instructions[step.at], used.reads[step.at]
        is_blind = instruction.is_guarded and read[0] in stains
        if not (step.runs or is_blind):
            continue
        stained = [register for register in (read[:1] if is_blind else read) if register in stains]
        if stained and not is_blind:
            stained = list(_taken(instruction, step, stained))
        carried = [_read(stains[register], step.at, register, instruction) for register in stained]
        if _shows(instruction):
            found += [s.read for s in carried if s.read and not (s.is_mixed and instruction.is_guarded)]
            if is_blind:
                break
        written = used.writes[step.at]
        is_lanewise = instruction.opcode == "mov" and len(written) == len(read) - instruction.is_guarded
        for lane, register in enumerate(written, instruction.is_guarded):
            if is_lanewise and not is_blind and read[lane] not in stained:
                stains.pop(register, None)
            elif carried:
                stains[register] = min(carried, key=lambda stain: stain.is_mixed)
            else:
                stains.pop(register, None)
        if not count % 32:
            yield
    return found


def _shows(instruction: Instruction) -> bool:
    return instruction.opcode == "ld" or (has_effect(instruction) and instruction.opcode != "wgmma")


def _read(stain: _Stain, index: int, register: Register, instruction: Instruction) -> _Stain:
    is_factor = instruction.opcode in _MIXES_LANES and register not in _accumulator(instruction)
    return _Stain(stain.read or UndefinedRead(index, register, False), stain.is_mixed or is_factor)


def _accumulator(product: Instruction) -> list[Register]:
    operand = product.operands[0 if product.opcode == "wgmma" else min(3, len(product.operands) - 1)]
    return [register for leaf in operand.leaves() for register in leaf.registers]


def _taken(instruction: Instruction, step: Step, stained: list[Register]) -> Iterator[Register]:
    """Those of the stained registers that surely bear on what it does."""
    opcode = instruction.opcode
    if opcode in _TAKES_PARTS or opcode in _TAKES_OTHER_LANES or _cancels(instruction):
        return
    pairs = zip(_deciding(instruction), step.numbers, strict=True)
    sound = [number for operand, number in pairs if set(stained).isdisjoint(operand.registers)]
    if None in sound:
        return
    if opcode == "selp" and sound:
        stained = [
            register for register in stained if register in instruction.operands[2 - bool(sound[0])].registers
        ]
    elif opcode == "wgmma" and sound == [0]:
        stained = [register for register in stained if register not in _accumulator(instruction)]
    elif opcode in ("and", "mul") or ".and" in instruction.modifiers:
        stained = [] if 0 in sound else stained
    elif ".or" in instruction.modifiers or instruction.mnemonic == "or.pred":
        stained = [] if any(sound) else stained
    yield from stained
