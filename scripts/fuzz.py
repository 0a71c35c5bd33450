"""Coverage-guided fuzzing of the splitter, the parser and the asm extractor: `make fuzz`.

The arguments are libFuzzer's. Keep what it finds as a test.
"""

import re
import sys
import tempfile
from pathlib import Path

import atheris  # type: ignore[import-untyped, import-not-found, unused-ignore]

with atheris.instrument_imports(include=["ptx_lsp"]):
    from ptx_lsp.api import check
    from ptx_lsp.source.buffer import Buffer
    from ptx_lsp.source.positions import Position, Range
    from ptx_lsp.syntax.statements import Statements

_ROOT = Path(__file__).parents[1]


def _one_input(data: bytes) -> None:
    text = data.decode("utf-8", "replace").replace("\r", "")
    failures = [
        row for row in check(text, path="k.cu" if "asm" in text else "k.ptx") if row.code == "internal-error"
    ]
    assert not failures, failures[0]
    # The middle third, typed into the rest, must split as the whole does.
    start, end = len(text) // 3, 2 * len(text) // 3
    edited, at = Statements(Buffer(text[:start] + text[end:])), Position(0, 0).after(text[:start])
    edited.edit(Range(at, at), text[start:end])
    assert _pieces(edited) == _pieces(Statements(Buffer(text)))


def _pieces(statements: Statements) -> list[tuple[object, ...]]:
    return [(each.kind, each.start, each.text) for each in statements.all]


def _seeds() -> list[str]:
    """The tour of the syntax, and the examples in the docs."""
    tour = (_ROOT / "tests/tour.ptx").read_text("utf-8")
    pages = "".join(page.read_text("utf-8") for page in sorted((_ROOT / "docs").glob("*.md")))
    examples = re.findall(r"(?s)```(?:ptx|cpp|cuda)\n(.*?)```", pages)
    head = ".version 8.8\n.target sm_90a\n.address_size 64\n"
    registers = ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<9>; .reg .b16 %h<9>; .reg .pred %p<9>;"
    framed = [
        each if "asm" in each else f"{head}.entry k()\n{{\n{registers}\n{each}}}\n" for each in examples
    ]
    return [tour, *tour.split("\n\n"), *framed]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(_seeds()):
            Path(corpus, str(number)).write_text(seed, "utf-8")
        atheris.Setup([*sys.argv, corpus], _one_input)
        atheris.Fuzz()
