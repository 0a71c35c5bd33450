"""The shape cache: instructions that differ only in names and numbers are parsed once.

`add.s32 %r1, %r2, 17;` has the shape `add.s32 %n, %n, 0;` and the atoms `%r1`, `%r2` and `17`.
Ten thousand instructions of compiler output have about two hundred shapes.
"""

import re
from dataclasses import dataclass

from ptx_lsp.syntax import tokens
from ptx_lsp.syntax.nodes import InstructionNode
from ptx_lsp.syntax.parser import parse
from ptx_lsp.syntax.splitter import Kind

MAX_ATOMS = 10_000
_MAX_SHAPES = 20_000

# The empty group takes part for a number only, which tells the two kinds of atom apart in the key.
_ATOM = re.compile(
    r"(?=[%$\w.])(?:(?=[%$])|(?<![\w.])(?<!::)(?<!::\d:))"
    rf"(?:(?=[\d.]|WARP_SZ(?![\w$]))())?+({tokens.NUMBER}|{tokens.NAME})",
    re.ASCII,
)


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    node: InstructionNode
    """The tree of the text with placeholders in it."""
    holes: dict[int, int]
    """For the offset of each placeholder, the index of its atom."""
    widths: tuple[int, ...]
    modifiers: tuple[str, ...]
    terminated: bool
    divides: bool
    """Whether a constant in it has a value then depends on its numbers."""

    def offset(self, offset: int, atoms: list[str]) -> int:
        """Where an offset of `node` lies in the real text."""
        before = [index for start, index in self.holes.items() if start < offset]
        return offset + sum(len(atoms[index]) - self.widths[index] for index in before)


_shapes: dict[tuple[str | None, ...], Shape | None] = {}


def shape_of(text: str) -> tuple[Shape | None, list[str]]:
    """The shape and atoms of an instruction; no shape if it does not parse."""
    parts = _ATOM.split(tokens.blank_comments(text) if "/" in text else text, MAX_ATOMS)
    atoms = parts[2::3]
    guarded = text[0] == "@"
    if not guarded < len(atoms) < MAX_ATOMS:
        return None, atoms
    del parts[2::3]
    key = (atoms.pop(guarded), *parts)
    try:
        return _shapes[key], atoms
    except KeyError:
        if len(_shapes) >= _MAX_SHAPES:
            _shapes.clear()
        shape = _shapes[key] = _parse_shape(key[0], parts, guarded)
        return shape, atoms


def _parse_shape(opcode: str, parts: list[str], opcode_index: int) -> Shape | None:
    text, holes, widths = parts[0], dict[int, int](), list[int]()
    for index, (number_mark, following) in enumerate(zip(parts[1::2], parts[2::2], strict=True)):
        if index == opcode_index:
            text += opcode + following
            continue
        placeholder = "%n" if number_mark is None else "0"
        holes[len(text)] = len(widths)
        widths.append(len(placeholder))
        text += placeholder + following
    node, slip = parse(Kind.INSTRUCTION, text)
    if not isinstance(node, InstructionNode):
        return None
    modifiers, divides = tuple(word.text for word in node.modifiers), bool(re.search(r"/|%(?!n)", text))
    return Shape(node, holes, tuple(widths), modifiers, slip is None, divides)
