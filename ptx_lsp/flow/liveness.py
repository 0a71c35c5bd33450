"""Which registers hold a value that is still needed.

A register is live where some path leads on to a read with no unguarded write before it, and some
path from the entry has written it. The second half keeps `@p ld r, [a]` from making `r` live all
the way up to the function's start.

Only registers that cross a block's edge get a bit. Inside a block, changes are kept in a dict.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from ptx_lsp.flow.accesses import Registers, register_lists
from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import Block, Graph, control_flow, ranks
from ptx_lsp.flow.gathering import keyed, listed
from ptx_lsp.semantics.functions import Function
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.semantics.symbols import Register, Symbol
from ptx_lsp.work import Work, batches


class _Summary(NamedTuple):
    exposed: list[Register]
    """Read before any unguarded write in the block."""
    killed: list[Register]
    first_write: dict[Register, int]


@dataclass(frozen=True, slots=True)
class Liveness:
    instructions: list[Instruction]
    graph: Graph
    bits: dict[Register, int]
    live_out: list[int]
    """For each block, as bits."""
    written_in: list[int]
    first_writes: list[dict[Register, int]]
    used: Registers
    by_bit: list[Register]

    def registers(self, bits: int) -> list[Register]:
        return [self.by_bit[digit.start()] for digit in re.finditer("1", f"{bits:b}"[::-1])]

    def changes(self, block: int) -> Iterator[tuple[int, list[Register], list[Register]]]:
        """Walk a block backwards: each index, the values born there, and those last read there."""
        bits, first_write = self.bits, self.first_writes[block]
        live_out, written_in = self.live_out[block], self.written_in[block]
        changed: dict[Register, bool] = {}

        def is_live(register: Register) -> bool:
            live = changed.get(register)
            return (register in bits and live_out >> bits[register] & 1 == 1) if live is None else live

        def is_written_before(register: Register, index: int) -> bool:
            if first_write.get(register, index) < index:
                return True
            return register in bits and written_in >> bits[register] & 1 == 1

        for index in reversed(self.graph.blocks[block].indices):
            instruction, born, dying = self.instructions[index], [], []
            for register in self.used.writes[index]:
                if is_live(register) and not (instruction.is_guarded and is_written_before(register, index)):
                    changed[register] = False
                    born.append(register)
            for register in self.used.reads[index]:
                if not is_live(register) and is_written_before(register, index):
                    changed[register] = True
                    dying.append(register)
            yield index, born, dying

    def live_after(self, instruction: int) -> Work[set[Register]]:
        block = self.graph.block_of(instruction)
        live = set(self.registers(self.live_out[block]))
        for index, born, dying in self.changes(block):
            if index == instruction:
                break
            live.difference_update(born)
            live.update(dying)
            yield
        return live


def liveness(body: Body) -> Work[Liveness]:
    graph, used = (yield from body.need(control_flow)), (yield from body.need(register_lists))
    blocks, (parameters, results) = graph.blocks, _interface(body.function)
    summaries, bits = [], {register: n for n, register in enumerate(results)}
    for block in blocks:
        summaries.append(summary := (yield from _summarize(body, used, block)))
        for batch in batches(summary.exposed, 1024):
            for register in batch:
                bits.setdefault(register, len(bits))
            yield

    # A mask for each block would take memory for each register in each block, so they are made when needed.
    def after_writes(block: int, written: int) -> Work[int]:
        return with_bits(written, bits, summaries[block].first_write)

    def before_reads(block: int, needed: int) -> Work[int]:
        exposed, killed, _ = summaries[block]
        if needed and (lost := needed & (yield from with_bits(0, bits, killed))):
            needed ^= lost
        return (yield from with_bits(needed, bits, exposed))

    reached = yield from body.need(ranks)
    order = graph.order + (yield from listed(n for n in range(len(blocks)) if n not in reached))
    at_entry, at_return = (
        (yield from with_bits(0, bits, parameters)),
        (yield from with_bits(0, bits, results)),
    )
    forward = yield from listed(block.successors for block in blocks)
    written_in = yield from propagate(order, forward, [at_entry] + [0] * (len(blocks) - 1), after_writes)
    backward = yield from listed(block.predecessors for block in blocks)
    returned = yield from listed(at_return if block.returns else 0 for block in blocks)
    live_out = yield from propagate(order[::-1], backward, returned, before_reads)
    for number, needed in enumerate(live_out):
        live = needed and needed & (yield from after_writes(number, written_in[number]))
        live_out[number] = needed if live == needed else live
        if not number % 32:
            yield
    first_writes = yield from listed(summary.first_write for summary in summaries)
    return Liveness(body.instructions, graph, bits, live_out, written_in, first_writes, used, list(bits))


def with_bits(mask: int, bits: dict[Register, int], registers: Iterable[Register]) -> Work[int]:
    """A mask with the bits of some registers added. If none is new it is the same object, to save memory."""
    result = mask
    for turn, register in enumerate(registers, 1):
        if register in bits:
            result |= 1 << bits[register]
        if not turn % 256:
            yield
    return mask if result == mask else result


def propagate(
    order: list[int], edges: list[list[int]], incoming: list[int], passed: Callable[[int, int], Work[int]]
) -> Work[list[int]]:
    """Solve a bit-set problem whose meet is union: what flows into each block along `edges`.

    `incoming` starts it off, and `passed` gives what flows out of a block for what flows in.
    """
    rank = yield from keyed(zip(order, count()))
    queue, waiting, turns = list(range(len(order))), set(order), 0
    while queue:
        sweep, position = divmod(heappop(queue), len(order))
        block = order[position]
        waiting.discard(block)
        outgoing = yield from passed(block, incoming[block])
        for neighbour in edges[block]:
            if (joined := outgoing | incoming[neighbour]) != incoming[neighbour]:
                incoming[neighbour] = outgoing if joined == outgoing else joined
                if neighbour not in waiting:
                    waiting.add(neighbour)
                    heappush(queue, (sweep + (rank[neighbour] <= position)) * len(order) + rank[neighbour])
            if not (turns := turns + 1) % 32:
                yield
    return incoming


def _summarize(body: Body, used: Registers, block: Block) -> Work[_Summary]:
    exposed, killed, first_write = dict[Register, None](), set[Register](), dict[Register, int]()
    for index in block.indices:
        for register in used.reads[index]:
            if register not in killed:
                exposed[register] = None
        for register in used.writes[index]:
            first_write.setdefault(register, index)
        if not body.instructions[index].is_guarded:
            killed.update(used.writes[index])
        if not index % 64:
            yield
    return _Summary(list(exposed), list(killed), first_write)


def _interface(function: Function) -> tuple[list[Register], list[Register]]:
    """The `.reg` parameters, which the caller writes, and the `.reg` results, which it reads."""

    def registers(symbols: tuple[Symbol, ...]) -> list[Register]:
        return [lane for s in symbols if isinstance(s, Register) for lane in s.components or (s,)]

    routine = function.routine
    return (registers(routine.parameters), registers(routine.results)) if routine else ([], [])
