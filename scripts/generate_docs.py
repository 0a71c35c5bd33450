"""Writes docs/diagnostics.md from the rules' docstrings: `python -m scripts.generate_docs`."""

from pathlib import Path

from ptx_lsp.checks.diagnostics import MOST_OF_A_CODE
from ptx_lsp.checks.registry import rules
from ptx_lsp.ide.explain import about_rule

PAGE = Path(__file__).parents[1] / "docs/diagnostics.md"

_INTRODUCTION = f"""\
<!-- Generated from ptx_lsp/checks/rules/ by `make generate`. Edit the rules, not this page. -->

# Diagnostics

An **error** means that ptxas rejects the line. A **warning** means that the text proves a fault, although
ptxas accepts it. What cannot be decided is left alone. Warnings that follow paths through a function wait
until it has no errors. A file shows up to {MOST_OF_A_CODE} diagnostics of each code.

`ptx-lsp explain CODE` prints an entry. [Settings](settings.md) says how to silence a rule or change its
severity. In the examples, `%r`, `%rd`, `%f`, `%h` and `%p` are registers of `.b32`, `.b64`, `.f32`, `.b16`
and `.pred`.

| Code | Severity | Summary |
| --- | --- | --- |
"""


def page() -> str:
    rows = [
        f"| [`{code}`](#{code}) | {each.severity} | {each.manual.splitlines()[0]} |\n"
        for code, each in rules().items()
    ]
    entries = [f"\n## {code}\n\n{about_rule(each)}\n" for code, each in rules().items()]
    return _INTRODUCTION + "".join(rows + entries)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
