"""The registers that each instruction reads and writes, listed once for the rules that walk them all."""

from dataclasses import dataclass

from ptx_lsp.flow.body import Body
from ptx_lsp.semantics.symbols import Register
from ptx_lsp.work import Work, batches

CARRY = Register("CC.CF", None, "carry", ".pred", 0)
"""The carry flag, which is listed like a register."""


@dataclass(frozen=True, slots=True)
class Accesses:
    reads: list[list[Register]]
    writes: list[list[Register]]
    writers: dict[Register, list[int]]
    """In the order of the text, like `readers`."""
    readers: dict[Register, list[int]]


def accesses(body: Body) -> Work[Accesses]:
    found = Accesses([], [], {}, {})
    reads, writes, writers, readers = found.reads, found.writes, found.writers, found.readers
    carries = body.has("addc", "subc", "madc")
    for batch in batches(body.instructions, 64):
        for index, instruction in enumerate(batch, len(reads)):
            reads.append(read := instruction.registers_read)
            writes.append(written := instruction.registers_written)
            if carries and "carry-in" in instruction.traits:
                read.append(CARRY)
            if carries and "carry-out" in instruction.traits:
                written.append(CARRY)
            for register in read:
                readers.setdefault(register, []).append(index)
            for register in written:
                writers.setdefault(register, []).append(index)
        yield
    return found
