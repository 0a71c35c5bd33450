"""The register report: one row for each function and variant."""

from dataclasses import dataclass

from ptx_lsp.document.allocations import Allocation, allocations
from ptx_lsp.document.document import Document


@dataclass(frozen=True, slots=True)
class FunctionReport:
    """Lines count from 1. `registers` and the spill bytes are ptxas's, and None until it has answered."""

    path: str
    name: str
    kind: str
    line: int
    end_line: int
    arch: str
    peak_live: int | None
    peak_line: int | None
    estimate: int | None
    stale: bool
    """`peak_live` and `estimate` are for an earlier text."""
    registers: int | None
    spill_stores: int | None
    spill_loads: int | None


def report(document: Document, path: str) -> list[FunctionReport]:
    units = [unit for unit in document.units.values() if unit.function.routine]
    return [row(allocation, path) for unit in units for allocation in allocations(document, unit)]


def row(allocation: Allocation, path: str) -> FunctionReport:
    function, measures, usage = allocation.function, allocation.unit.measures, allocation.usage
    peak = measures and measures.pressure.peak_index
    return FunctionReport(
        path=path,
        name=function.name,
        kind="entry" if function.is_kernel else "func",
        line=function.line + 1,
        end_line=function.end_line + 1,
        arch=allocation.variant.arch,
        peak_live=measures and measures.pressure.peak,
        peak_line=measures.pressure.statements[peak].line + 1 if measures and peak is not None else None,
        estimate=measures and min(measures.estimate.registers, allocation.limit.registers),
        stale=not allocation.unit.analysed,
        registers=usage and usage.registers,
        spill_stores=usage and usage.spill_stores,
        spill_loads=usage and usage.spill_loads,
    )
