"""The hover: the answer first, the reference last."""

from typing import NamedTuple

from ptx_lsp.document.document import Document
from ptx_lsp.source.positions import Position, Range
from ptx_lsp.work import Work


class Hover(NamedTuple):
    range: Range
    markdown: str


def hover(document: Document, position: Position) -> Work[Hover | None]:
    yield
    return None
