"""Places in a text. Lines and columns count from 0, and a column counts code points."""

from typing import NamedTuple

_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


class Position(NamedTuple):
    line: int
    column: int

    def after(self, text: str) -> "Position":
        """Where `text` ends if it starts here."""
        breaks = text.count("\n")
        if breaks:
            return Position(self.line + breaks, len(text) - text.rindex("\n") - 1)
        return Position(self.line, self.column + len(text))


class Range(NamedTuple):
    start: Position
    end: Position


class TextEdit(NamedTuple):
    range: Range
    text: str


def encode_column(line: str, column: int, encoding: str) -> int:
    """The column as an editor counts it, in code units of `encoding`."""
    if line.isascii() or encoding not in _CODE_UNITS:
        return column
    codec, size = _CODE_UNITS[encoding]
    return len(line[:column].encode(codec, "surrogatepass")) // size


def decode_column(line: str, units: int, encoding: str) -> int:
    """The inverse of `encode_column`. A place inside a character means its start."""
    if line.isascii() or encoding not in _CODE_UNITS:
        return min(units, len(line))
    codec, size = _CODE_UNITS[encoding]
    for column, character in enumerate(line):
        units -= len(character.encode(codec, "surrogatepass")) // size
        if units < 0:
            return column
    return len(line)
