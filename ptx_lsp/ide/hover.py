"""The hover: the answer first, the reference last."""

from typing import NamedTuple

from ptx_lsp.document.document import Document
from ptx_lsp.document.units import Unit
from ptx_lsp.ide.cursor import Cursor, cursor_at
from ptx_lsp.ide.pressure_hover import live_section, pressure_section, register_section
from ptx_lsp.ide.sass_hover import sass_section
from ptx_lsp.ide.summary import summary_section
from ptx_lsp.semantics.symbols import Register, Routine
from ptx_lsp.source.positions import Position, Range
from ptx_lsp.work import Work

Sections = list[str | None]


class Hover(NamedTuple):
    range: Range
    markdown: str


def hover(document: Document, position: Position) -> Work[Hover | None]:
    cursor = cursor_at(document, position)
    if cursor.statement is None:
        return None
    sections = yield from _about_symbol(document, cursor)
    if cursor.unit and cursor.instruction:
        sections += yield from _about_line(document, cursor.unit, cursor)
    markdown = "\n\n".join(filter(None, sections))
    return Hover((cursor.token or cursor.statement.span).range, markdown) if markdown else None


def _about_symbol(document: Document, cursor: Cursor) -> Work[Sections]:
    symbol, unit = cursor.symbol, cursor.unit
    if isinstance(symbol, Register) and unit and unit.analysed:
        return [(yield from register_section(document, unit, symbol, cursor.position))]
    if isinstance(symbol, Routine):
        defined = (each for each in document.units.values() if each.function.name == symbol.name)
        return [summary_section(document, each) for each in defined]
    return []


def _about_line(document: Document, unit: Unit, cursor: Cursor) -> Work[Sections]:
    sections = [
        sass_section(document, unit, cursor.position),
        pressure_section(document, unit, cursor.position),
    ]
    if unit.analysed and cursor.symbol is None:
        sections.append((yield from live_section(document, unit, cursor.position)))
    return sections
