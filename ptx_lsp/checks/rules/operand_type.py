from collections.abc import Iterator

from ptx_lsp.checks.registry import rule
from ptx_lsp.checks.table import table_findings
from ptx_lsp.findings import Finding, Severity
from ptx_lsp.semantics.instructions import Instruction


@rule("operand-type", Severity.ERROR)
def operand_type(instruction: Instruction) -> Iterator[Finding]:
    """The operand is of the wrong kind, type or width.

    PTX never converts by itself. A `.b` register fits any type of its width, and only `ld`, `st` and
    `cvt` take a register that is wider than their type.

    Wrong:
        add.u64 %rd1, %rd1, %r1;

    Right:
        cvt.u64.u32 %rd2, %r1;
        add.u64 %rd1, %rd1, %rd2;
    """
    return table_findings(instruction, "operand-type")
