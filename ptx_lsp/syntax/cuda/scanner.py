"""Finds the `asm` statements of a file, and the conditions and the function around each.

`extract` takes any text, never raises, and is linear.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ptx_lsp.source.positions import Position
from ptx_lsp.syntax.cuda import lexing
from ptx_lsp.syntax.cuda.asm import Asm, read_asm
from ptx_lsp.syntax.cuda.conditions import ALTERNATIVES, OPENERS, Branch
from ptx_lsp.work import Work, finish

# Each alternative starts with one plain character, which lets the search skip the rest quickly.
_LANDMARK = re.compile(
    rf"{lexing.COMMENT}|{lexing.RAW_STRING}|{lexing.STRING}|{lexing.CHARACTER}|\{{|\}}|#"
    r"|asm(?:(?<![\w$]asm)|(?<=(?<![\w$])__asm)(?:__)?)(?![\w$])"
)
_REST_OF_DIRECTIVE = re.compile(lexing.REST_OF_DIRECTIVE)
_NO_FUNCTION = re.compile(r"\b(?:namespace|struct|class|union)\b(?:[^()]|(?:align\w*|_\b) ?\([^()]*\))*\Z")
_LOOKBACK = 200


class Site(NamedTuple):
    """A statement where it stands."""

    asm: Asm
    start: int
    position: Position
    conditions: tuple[str, ...]
    """Of the `#if`s around it, include guards left out."""
    context: int | None
    """Where the text starts that leads up to its function, or where its `#define` does; None outside both."""


class _Nesting(NamedTuple):
    depth: int = 0
    function_depth: int = 0
    function: int | None = None


@dataclass(slots=True)
class _State:
    nesting: _Nesting = field(default_factory=_Nesting)
    last_brace: int = 0
    branch: Branch = field(default_factory=Branch)
    around: list[tuple[Branch, _Nesting]] = field(default_factory=list)
    """What held before each open `#if`. Its branches may each open the same function."""
    macro: range = range(0)
    """The last `#define`."""


def extract(text: str) -> list[Site]:
    return finish(scan(text))


def scan(text: str, earlier: Sequence[Site] = (), earlier_length: int = 0) -> Work[list[Site]]:
    """Statements of an earlier text are not read again, if no edit came between them and one of its ends."""
    moved = len(text) - earlier_length
    known = {site.start + shift: site.asm for site in earlier for shift in (0, moved) if site.asm.is_closed}
    sites: list[Site] = []
    state, offset, count, counted, position = _State(), 0, 0, 0, Position(0, 0)
    while match := _LANDMARK.search(text, offset):
        (start, offset), first, count = match.span(), text[match.start()], count + 1
        is_in_macro = start in state.macro
        if first == "a":
            start -= 2 * text.endswith("__", 0, start)
            limit, asm = state.macro.stop if is_in_macro else len(text), known.get(start)
            if not (asm and text.startswith(asm.text, start, limit)):
                asm = read_asm(text, start, limit)
                yield
            if asm:
                position, counted = position.after(text[counted:start]), start
                context = state.macro.start if is_in_macro else state.nesting.function
                sites.append(Site(asm, start, position, state.branch.conditions, context))
                offset = start + len(asm.text) if asm.is_closed and not asm.has_directives else offset
        elif first in "{}" and not is_in_macro:
            _brace(state, text, start)
        elif first == "#" and not is_in_macro and _starts_line(text, start):
            offset = _directive(state, text, start)
        if not count % 256:
            yield
    return sites


def _starts_line(text: str, offset: int) -> bool:
    return not text[max(offset - _LOOKBACK, 0) : offset].rpartition("\n")[2].strip(" \t\ufeff")


def _brace(state: _State, text: str, offset: int) -> None:
    depth, function_depth, function = state.nesting
    if text[offset] == "}":
        depth = max(depth - 1, 0)
        function = function if depth > function_depth else None
    else:
        if function is None and _is_function(text[max(state.last_brace, offset - _LOOKBACK) : offset]):
            function_depth, function = depth, state.last_brace
        depth += 1
    state.nesting, state.last_brace = _Nesting(depth, function_depth, function), offset + 1


def _is_function(head: str) -> bool:
    head = lexing.code_only(head).rpartition(";")[2]
    return ")" in head and not _NO_FUNCTION.search(head)


def _directive(state: _State, text: str, start: int) -> int:
    """Take it in, and say where to go on."""
    rest = _REST_OF_DIRECTIVE.match(text, start)
    end = rest.end() if rest else start + 1
    keyword, argument = lexing.directive(text[start:end])
    if keyword == "define":
        if state.branch.test == f"!defined({argument.removesuffix(' 1')})":
            state.branch = state.branch._replace(test="1")
        state.macro = range(start, end)
        return start + 1
    if keyword in OPENERS:
        state.around.append((state.branch, state.nesting))
        state.branch = state.branch.nested(keyword, argument)
    elif keyword in ALTERNATIVES and state.around:
        state.branch, state.nesting = state.branch.following(keyword, argument), state.around[-1][1]
    elif keyword == "endif" and state.around:
        state.branch = state.around.pop()[0]
    return end
