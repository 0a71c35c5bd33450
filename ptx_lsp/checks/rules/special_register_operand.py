from collections.abc import Iterator

from ptx_lsp.checks.registry import rule
from ptx_lsp.checks.table import table_findings
from ptx_lsp.findings import Finding, Severity
from ptx_lsp.semantics.instructions import Instruction


@rule("special-register-operand", Severity.ERROR)
def special_register_operand(instruction: Instruction) -> Iterator[Finding]:
    """Only `mov` and `cvt` can read a special register.

    Copy it into a register first.

    Wrong:
        add.u32 %r1, %r2, %tid.x;

    Right:
        mov.u32 %r3, %tid.x;
        add.u32 %r1, %r2, %r3;
    """
    return table_findings(instruction, "special-register-operand")
