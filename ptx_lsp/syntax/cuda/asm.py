"""Reads one `asm` statement. Offsets count from its keyword, so the result holds wherever the text moves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ptx_lsp.syntax.cuda import lexing
from ptx_lsp.syntax.cuda.conditions import ALTERNATIVES, OPENERS, Branch
from ptx_lsp.syntax.cuda.mapped import Mapped

HOLE = "\ue002"
"""In a template, stands for text that a macro supplies."""

KEYWORDS = ("asm", "__asm", "__asm__")
MAX_TOKENS = 20_000

_QUALIFIERS = re.compile(r"(?:__)?(?:volatile|inline|goto)(?:__)?|\w*VOLATILE\w*")
_MOST_READINGS = 8
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    kind: str
    text: str
    """For a string literal, what stands between its delimiters."""
    start: int
    end: int
    inside: int
    """Where `text` starts."""


class AsmOperand(NamedTuple):
    constraint: Token
    expression: str
    """On one line, without the parentheses."""
    start: int
    end: int
    is_output: bool

    @property
    def letters(self) -> str:
        return self.constraint.text.lstrip("=+&")


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """The statement under one outcome of the `#if` inside it, which most do not have."""

    template: Mapped
    literals: tuple[Token, ...]
    operands: tuple[AsmOperand, ...]
    has_more_operands: bool
    """A macro may supply operands after those."""
    clobbers: tuple[Token, ...]
    conditions: tuple[str, ...]

    def literal_at(self, offset: int) -> range | None:
        """The inside of the string literal that holds a cursor."""
        insides = (range(each.inside, each.inside + len(each.text)) for each in self.literals)
        return next((each for each in insides if each.start <= offset <= each.stop), None)


@dataclass(frozen=True, slots=True, eq=False)
class Asm:
    text: str
    """From the keyword to the `)`, or to where that is missing."""
    is_closed: bool
    is_volatile: bool
    has_directives: bool
    readings: tuple[Reading, ...]


def read_asm(text: str, start: int, limit: int) -> Asm | None:
    """None unless a `(` follows the keyword at `start`."""
    tokens = _tokens(text, start, limit)
    head = [next(tokens)]
    for token in islice(tokens, 4):
        head.append(token)
        if not (token.kind == "name" and _QUALIFIERS.fullmatch(token.text)):
            break
    if head[-1][:2] != ("other", "("):
        return None
    body, closer = _body(tokens)
    source = text[start : start + (closer or (body or head)[-1]).end]
    return Asm(
        source,
        is_closed=closer is not None,
        is_volatile=any("volatile" in token.text.lower() for token in head),
        has_directives=any(token.kind == "directive" for token in body),
        readings=tuple(_reading(source, *each, closer is not None) for each in _outcomes(body)),
    )


def _tokens(text: str, start: int, limit: int) -> Iterator[Token]:
    for match in lexing.TOKEN.finditer(text, start, limit):
        kind = match.lastgroup or "end"
        group = {"raw": "verbatim", "string": "quoted"}.get(kind, kind)
        first, last = match.span(kind)
        yield Token(kind, match[group], first - start, last - start, match.start(group) - start)


def _body(tokens: Iterator[Token]) -> tuple[list[Token], Token | None]:
    """What stands between the parentheses, and the `)`. A statement that is being typed ends early."""
    body: list[Token] = []
    depth = open_ifs = 0
    for token in islice(tokens, MAX_TOKENS):
        if token.kind == "other":
            depth += _DEPTHS.get(token.text, 0)
            if depth < 0 or token.text == ";":
                return body, token if token.text == ")" else None
        elif token.kind == "directive":
            keyword = lexing.directive(token.text)[0]
            if not open_ifs and keyword not in OPENERS:
                break
            open_ifs += (keyword in OPENERS) - (keyword == "endif")
        elif token.kind == "end" or (token.kind == "name" and token.text in KEYWORDS):
            break
        body.append(token)
    return body, None


def _outcomes(body: list[Token]) -> Iterator[tuple[list[Token], tuple[str, ...]]]:
    """The tokens of each branch. Several unlike `#if`s may depend on each other, so they count as macros."""
    lines = {token: lexing.directive(token.text) for token in body if token.kind == "directive"}
    chains: list[list[tuple[str, str]]] = []
    for line in lines.values():
        chains += [[]] * (line[0] in OPENERS)
        chains[-1].append(line)
    if not chains or any(each != chains[0] for each in chains) or len(chains[0]) > _MOST_READINGS:
        yield list(_without_conditionals(body, lines)), ()
        return
    tests = [line for line in chains[0] if line[0] in OPENERS + ALTERNATIVES]
    if tests[-1][0] != "else" and chains[0][-1][0] == "endif":
        tests.append(("else", ""))
    branch = Branch()
    for wanted, test in enumerate(tests):
        branch = branch.following(*test) if wanted else branch.nested(*test)
        yield list(_in_branch(body, lines, wanted)), branch.conditions


def _without_conditionals(body: list[Token], lines: dict[Token, tuple[str, str]]) -> Iterator[Token]:
    """Only the directives are left of them, which read as macros. They may hide a `:` too."""
    depth = 0
    for token in body:
        if token.kind == "directive":
            depth += (lines[token][0] in OPENERS) - (lines[token][0] == "endif")
        elif depth and token[:2] == ("other", ":"):
            return
        if token.kind == "directive" or not depth:
            yield token


def _in_branch(body: list[Token], lines: dict[Token, tuple[str, str]], wanted: int) -> Iterator[Token]:
    current = None
    for token in body:
        if token.kind != "directive":
            yield from [token] * (current in (None, wanted))
        elif (keyword := lines[token][0]) in OPENERS or keyword == "endif":
            current = None if keyword == "endif" else 0
        elif keyword in ALTERNATIVES and current is not None:
            current += 1


def _reading(source: str, tokens: list[Token], conditions: tuple[str, ...], is_closed: bool) -> Reading:
    pieces, outputs, inputs, clobbers = [*_split(tokens, ":"), [], [], []][:4]
    template, literals = Mapped(), list[Token]()
    is_macro = False
    for group in _groups(pieces):
        first = group[0]
        if first.kind == "string":
            lexing.unescape(source, first.inside, first.inside + len(first.text), template)
        elif first.kind == "raw":
            template.copy(source, first.inside, first.inside + len(first.text))
        elif not is_macro:
            template.put(HOLE, first.start, group[-1].end)
        is_macro = first.kind not in ("string", "raw")
        literals += [] if is_macro else [first]
    operands: list[AsmOperand] = []
    has_more = not is_closed or (is_macro and not outputs and not inputs)
    for is_output, entry in chain(_entries(outputs, True), _entries(inputs, False)):
        if (operand := _operand(source, entry, is_output)) is None:
            has_more = True
            break
        operands.append(operand)
    named = tuple(token for token in clobbers if token.kind == "string")
    return Reading(template, tuple(literals), tuple(operands), has_more, named, conditions)


def _entries(section: list[Token], is_output: bool) -> list[tuple[bool, list[Token]]]:
    return [(is_output, entry) for entry in _split(section, ",")] if section else []


def _operand(source: str, entry: list[Token], is_output: bool) -> AsmOperand | None:
    groups = list(_groups(entry))
    match groups[1:] if groups and groups[0][0].text == "[" else groups:
        case [[constraint], [opener, *_, closer]] if constraint.kind == "string" and opener.text == "(":
            expression = lexing.on_one_line(source[opener.end : closer.start])
            return AsmOperand(constraint, expression, constraint.start, closer.end, is_output)
    return None


def _groups(tokens: list[Token]) -> Iterator[list[Token]]:
    """Single tokens, and whatever is in brackets as one."""
    depth = start = 0
    for index, token in enumerate(tokens, 1):
        depth += _DEPTHS.get(token.text, 0) if token.kind == "other" else 0
        if depth <= 0 or index == len(tokens):
            yield tokens[start:index]
            depth, start = 0, index


def _split(tokens: list[Token], separator: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for group in _groups(tokens):
        if group[0].text == separator and group[0].kind == "other":
            parts.append([])
        else:
            parts[-1] += group
    return parts
