"""Which registers hold a value that is still needed.

A register is live where some path leads on to a read with no unguarded write before it, and some
path from the entry has written it. The second half keeps `@p ld r, [a]` from making `r` live all
the way up to the function's start.

Only registers that cross a block's edge get a bit. Inside a block, changes are kept in a dict.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.cfg import Block, Graph, control_flow
from ptx_lsp.semantics.functions import Function
from ptx_lsp.semantics.instructions import Instruction
from ptx_lsp.semantics.symbols import Register, Symbol
from ptx_lsp.work import Work


@dataclass(slots=True)
class _Summary:
    exposed: set[Register] = field(default_factory=set)
    """Read before any unguarded write in the block."""
    killed: set[Register] = field(default_factory=set)
    first_write: dict[Register, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Liveness:
    instructions: list[Instruction]
    graph: Graph
    bits: dict[Register, int]
    live_out: list[int]
    """For each block, as bits."""
    written_in: list[int]
    first_writes: list[dict[Register, int]]

    def registers(self, bits: int) -> list[Register]:
        digits = f"{bits:b}"[::-1]
        return [register for register, digit in zip(self.bits, digits, strict=False) if digit == "1"]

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
            for register in instruction.registers_written:
                if is_live(register) and not (instruction.is_guarded and is_written_before(register, index)):
                    changed[register] = False
                    born.append(register)
            for register in instruction.registers_read:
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
    graph = yield from body.need(control_flow)
    parameters, results = _interface(body.function)
    summaries, bits = [], {register: n for n, register in enumerate(results)}
    for block in graph.blocks:
        summary = yield from _summarize(body, block)
        summaries.append(summary)
        for register in summary.exposed:
            bits.setdefault(register, len(bits))

    def mask(registers: Iterable[Register]) -> int:
        return sum(1 << bits[register] for register in registers if register in bits)

    exposed, killed, written = [], [], []
    for summary in summaries:
        exposed.append(mask(summary.exposed))
        killed.append(mask(summary.killed))
        written.append(mask(summary.first_write))
        yield
    blocks = graph.blocks
    order = graph.order + sorted(set(range(len(blocks))).difference(graph.order))
    at_entry = [mask(parameters)] + [0] * (len(blocks) - 1)
    at_return = [mask(results) if block.returns else 0 for block in blocks]
    forward, backward = [b.successors for b in blocks], [b.predecessors for b in blocks]
    written_in = yield from propagate(order, forward, at_entry, written, [0] * len(blocks))
    needed_out = yield from propagate(order[::-1], backward, at_return, exposed, killed)
    live_out = [
        needed & (old | new) for needed, old, new in zip(needed_out, written_in, written, strict=True)
    ]
    return Liveness(body.instructions, graph, bits, live_out, written_in, [s.first_write for s in summaries])


def propagate(
    order: list[int], edges: list[list[int]], initial: list[int], added: list[int], removed: list[int]
) -> Work[list[int]]:
    """Solve a bit-set problem whose meet is union: what flows into each block along `edges`."""
    incoming, rank = list(initial), {block: n for n, block in enumerate(order)}
    queue, waiting = [(0, n) for n in range(len(order))], set(order)
    while queue:
        sweep, position = heappop(queue)
        block = order[position]
        waiting.discard(block)
        outgoing = added[block] | (incoming[block] & ~removed[block])
        for neighbour in edges[block]:
            if outgoing & ~incoming[neighbour]:
                incoming[neighbour] |= outgoing
                if neighbour not in waiting:
                    waiting.add(neighbour)
                    heappush(queue, (sweep + (rank[neighbour] <= position), rank[neighbour]))
        yield
    return incoming


def _summarize(body: Body, block: Block) -> Work[_Summary]:
    summary = _Summary()
    for index in block.indices:
        instruction = body.instructions[index]
        for register in instruction.registers_read:
            if register not in summary.killed:
                summary.exposed.add(register)
        for register in instruction.registers_written:
            summary.first_write.setdefault(register, index)
            if not instruction.is_guarded:
                summary.killed.add(register)
        if not index % 32:
            yield
    return summary


def _interface(function: Function) -> tuple[list[Register], list[Register]]:
    """The `.reg` parameters, which the caller writes, and the `.reg` results, which it reads."""

    def registers(symbols: tuple[Symbol, ...]) -> list[Register]:
        return [lane for s in symbols if isinstance(s, Register) for lane in s.components or (s,)]

    routine = function.routine
    return (registers(routine.parameters), registers(routine.results)) if routine else ([], [])
