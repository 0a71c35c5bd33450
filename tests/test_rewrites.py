"""Formatting and renaming, checked against the real ptxas."""

import re
from collections import Counter

from ptx_lsp.ide.formatting import format_text
from ptx_lsp.work import finish
from scripts import verify_rewrites
from tests.harness import ROOT, needs_toolchain

SCAN = ROOT / "examples/scan.ptx"


@needs_toolchain
def test_the_machine_code_stays():
    counts = Counter()
    assert list(verify_rewrites.verify(SCAN, "0", 3, counts)) == []
    assert counts["code sections"] == counts["files changed by renaming"] == 1


@needs_toolchain
def test_the_comparison_notices_other_code(monkeypatch):
    monkeypatch.setattr(verify_rewrites, "renamed", lambda text, *_, **__: text.replace(", 255;", ", 254;"))
    assert list(verify_rewrites.verify(SCAN, "0", 1, Counter())) == ["renaming changes the code"]


def test_the_manual_shows_the_formatters_own_style():
    [example] = re.findall(r"(?s)```\n(\.visible.*?)```", (ROOT / "docs/editing.md").read_text())
    assert finish(format_text(example)) == example
