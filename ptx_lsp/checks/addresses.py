"""How messages speak of memory accesses."""

from ptx_lsp.findings import Related
from ptx_lsp.flow.values import Access
from ptx_lsp.semantics.symbols import Variable


def described(access: Access) -> str:
    """`16-byte load`, `mbarrier`."""
    parameter, opcode = access.parameter, access.instruction.opcode
    if parameter.name == "mbar":
        return "mbarrier"
    if opcode in ("ldmatrix", "stmatrix"):
        return f"{opcode} row"
    if opcode == "cp":
        noun = "copy's destination" if parameter.stores else "copy's source"
    else:
        noun = "store" if not parameter.loads else "atomic" if parameter.stores else "load"
    return f"{parameter.size}-byte {noun}" if parameter.size else noun


def counted_bytes(count: int) -> str:
    return "1 byte" if count == 1 else f"{count:,} bytes"


def declaration_of(variable: Variable | None) -> tuple[Related, ...]:
    if variable is None or variable.declared is None:
        return ()
    return (Related(variable.declared, f"`{variable.name}` is declared here"),)
