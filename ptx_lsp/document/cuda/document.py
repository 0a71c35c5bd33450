"""An open C++ file. An edit has it scanned again, which reads and checks only the statements that changed."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ptx_lsp.document.cuda.dialect import Dialect
from ptx_lsp.document.cuda.links import Links
from ptx_lsp.document.document import Document
from ptx_lsp.findings import Finding
from ptx_lsp.settings import Settings
from ptx_lsp.source.buffer import Buffer
from ptx_lsp.source.positions import Position, Range
from ptx_lsp.source.spans import Fragment, pin
from ptx_lsp.syntax.cuda.scanner import Site, scan
from ptx_lsp.syntax.cuda.surroundings import Surroundings, surroundings
from ptx_lsp.work import Work

if TYPE_CHECKING:
    from ptx_lsp.toolchain.discovery import Discovery

CUDA_SUFFIXES = (".cu", ".cuh")
CPP_SUFFIXES = (*CUDA_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".cxx", ".inl")
CPP_LANGUAGES = ("cuda", "cuda-cpp", "cpp", "c")


def is_cpp(path: str, language: str = "") -> bool:
    suffix = os.path.splitext(path)[1].lower()  # noqa: PTH122 (it may be a URI)
    return suffix in CPP_SUFFIXES or (language in CPP_LANGUAGES and suffix != ".ptx")


@dataclass(frozen=True, slots=True)
class Verdict:
    """All that is kept of checking a statement. Its spans count from the keyword."""

    dialect: Dialect
    findings: tuple[Finding, ...] = ()
    links: Links | None = None
    """None if it has none."""
    is_whole: bool = False
    """No macro supplies any of its text or operands."""


class Checked(NamedTuple):
    site: Site
    surroundings: Surroundings
    verdict: Verdict

    @property
    def fragment(self) -> Fragment:
        return pin(self.site.position, self.site.asm.text).fragment


class CudaDocument(Document):
    """As PTX it is empty. It has only `findings`, so they are silenced, capped and fixed like any others."""

    def __init__(self, text: str, settings: Settings) -> None:
        super().__init__("", _without_encoding_notes(settings))
        self.buffer = Buffer(text)
        self.text = ""
        """As it was last scanned."""
        self.checked: list[Checked] = []
        self.verdicts: dict[Hashable, Verdict] = {}
        self._sites: list[Site] = []
        self._surroundings: dict[str, list[Surroundings]] = {}

    def edit(self, where: Range | None, text: str) -> Position:
        if where is None:
            where, text = self.buffer.difference(text)
        self.buffer.replace(Range(*sorted(map(self.buffer.clamp, where))), text)
        return min(where)

    def configure(self, settings: Settings, discovery: Discovery | None) -> bool:
        return super().configure(_without_encoding_notes(settings), None)

    def statements_in_context(self) -> Work[list[tuple[Site, Surroundings]]]:
        text = self.buffer.text
        self._sites, self.text = (yield from scan(text, self._sites, len(self.text))), text
        found: list[Surroundings] = []
        kept, done = dict[str, list[Surroundings]](), 0
        for start, group in groupby(self._sites, key=lambda site: site.context):
            sites = list(group)
            # A `#define` inside a function cuts it in two. Reading it again would be quadratic.
            if start is None or start < done:
                found += [Surroundings()] * len(sites)
                continue
            done = sites[-1].start + len(sites[-1].asm.text)
            context = text[start:done]
            known = self._surroundings.get(context)
            if known is None or len(known) != len(sites):
                known = yield from surroundings(context, [(site.start - start, site.asm) for site in sites])
            kept[context] = self._surroundings[context] = known
            found += known
            yield
        self._surroundings = kept
        return list(zip(self._sites, found, strict=True))

    def statement_at(self, position: Position) -> tuple[Checked, int] | None:
        """With the offset into its text."""
        index = bisect_right(self.checked, position, key=lambda each: each.site.position) - 1
        if index < 0 or position > (fragment := self.checked[index].fragment).end:
            return None
        return self.checked[index], fragment.offset_of(position)


def _without_encoding_notes(settings: Settings) -> Settings:
    """They are about what ptxas reads, and it never sees the C++."""
    return replace(settings, rules={**settings.rules, "file-encoding": None})
