"""The code lenses above each function."""

from collections.abc import Iterator
from typing import NamedTuple

from ptx_lsp.document.allocations import Allocation, allocations
from ptx_lsp.document.document import Document
from ptx_lsp.document.units import Unit
from ptx_lsp.ide import phrases

GO_TO_PEAK, SHOW_SASS = "ptx.goToPeak", "ptx.showSass"


class Lens(NamedTuple):
    line: int
    """Counted from 0."""
    title: str
    command: str | None = None


def lenses(document: Document) -> list[Lens]:
    if not document.settings.code_lens:
        return []
    units = [unit for unit in document.units.values() if unit.function.routine]
    return [lens for unit in units for lens in _lenses(document, unit)]


def _lenses(document: Document, unit: Unit) -> Iterator[Lens]:
    line = unit.function.line
    main, *others = allocations(document, unit)
    yield Lens(line, _title(main), SHOW_SASS if document.toolchain else GO_TO_PEAK)
    if unit.measures and (peak := main.peak):
        yield Lens(line, f"peak {unit.measures.pressure.peak} live at line {peak.line + 1}", GO_TO_PEAK)
    if (occupancy := main.occupancy) and occupancy.next_step:
        yield Lens(line, str(occupancy.next_step))
    yield from (Lens(line, _title(other)) for other in others)


def _title(allocation: Allocation) -> str:
    parts = [phrases.headline(allocation), phrases.variant(allocation.variant)]
    # While ptxas is on its way, its last count keeps the estimate from looking like a change.
    earlier = allocation.unit.builds.get(allocation.variant) if allocation.build is None else None
    usage = earlier and earlier.usage(allocation.function.name)
    if usage and usage.registers is not None:
        parts.append(f"{usage.registers} before the edit")
    return phrases.DOT.join(parts)
