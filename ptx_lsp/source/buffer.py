"""The text of an open file."""

from ptx_lsp.source.positions import Position, Range, TextEdit


def split_lines(text: str) -> list[str]:
    """Split at the three line ends that editors know; `str.splitlines` knows too many."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


class Buffer:
    """Lines without their ends, so that an edit costs the lines that it touches."""

    def __init__(self, text: str) -> None:
        self.lines = split_lines(text)
        self.newline = "\r\n" if text.startswith("\r\n", len(self.lines[0])) else "\n"
        self.non_ascii_lines = 0 if text.isascii() else _count_non_ascii(self.lines)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def end(self) -> Position:
        return Position(len(self.lines) - 1, len(self.lines[-1]))

    def line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def clamp(self, position: Position) -> Position:
        if position.line >= len(self.lines):
            return self.end
        return Position(position.line, min(position.column, len(self.lines[position.line])))

    def slice(self, where: Range) -> str:
        start, end = where
        lines = self.lines[start.line : end.line + 1]
        lines[-1] = lines[-1][: end.column]
        lines[0] = lines[0][start.column :]
        return "\n".join(lines)

    def replace(self, where: Range, text: str) -> Position:
        """Replace a range that lies inside the buffer, and say where the new text ends."""
        start, end = where
        new = split_lines(text)
        new[0] = self.lines[start.line][: start.column] + new[0]
        new_end = Position(start.line + len(new) - 1, len(new[-1]))
        new[-1] += self.lines[end.line][end.column :]
        replaced = slice(start.line, end.line + 1)
        self.non_ascii_lines += _count_non_ascii(new) - _count_non_ascii(self.lines[replaced])
        self.lines[replaced] = new
        return new_end

    def difference(self, text: str) -> TextEdit:
        """One edit that turns the buffer into `text` and spares the equal lines at both ends."""
        old, new = self.lines, split_lines(text)
        shared = min(len(old), len(new)) - 1
        head = next((n for n in range(shared) if old[n] != new[n]), shared)
        tail = next((n for n in range(shared - head) if old[-1 - n] != new[-1 - n]), shared - head)
        last = len(old) - 1 - tail
        where = Range(Position(head, 0), Position(last, len(old[last])))
        return TextEdit(where, "\n".join(new[head : len(new) - tail]))


def _count_non_ascii(lines: list[str]) -> int:
    return len(lines) - sum(map(str.isascii, lines))
