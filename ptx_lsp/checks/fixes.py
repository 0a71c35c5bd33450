"""Turns a fix into edits of the text as it is now."""

from ptx_lsp.findings import Fix
from ptx_lsp.source.buffer import Buffer
from ptx_lsp.source.positions import Position, Range, TextEdit


def text_edits(buffer: Buffer, fix: Fix) -> list[TextEdit] | None:
    """None if an edit since the finding has replaced any of the statements involved."""
    if any(edit.span.fragment.removed for edit in fix.edits):
        return None
    return [_tidy(buffer, TextEdit(edit.span.range, edit.text)) for edit in fix.edits]


def apply(buffer: Buffer, edits: list[TextEdit]) -> None:
    for edit in sorted(edits, key=lambda edit: edit.range)[::-1]:
        buffer.replace(*edit)


def _tidy(buffer: Buffer, edit: TextEdit) -> TextEdit:
    """A deletion that would leave a blank line takes the line with it."""
    start, end = edit.range
    rest = buffer.line(start.line)[: start.column] + buffer.line(end.line)[end.column :]
    if edit.text or rest.strip() or end.line + 1 >= len(buffer.lines):
        return edit
    return TextEdit(Range(Position(start.line, 0), Position(end.line + 1, 0)), "")
