"""The examples in each rule's docstring are true."""

import re
import textwrap

import pytest

from ptx_lsp.checks.diagnostics import diagnostics
from ptx_lsp.checks.registry import rules
from tests.harness import HAS_TOOLCHAIN, kernel, module, open_document, ptxas_errors


def examples(label):
    for code, rule in rules().items():
        for match in re.finditer(rf"^{label}:\n((?:(?: .*)?\n)+)", rule.manual + "\n", re.MULTILINE):
            text = textwrap.dedent(match[1])
            if "asm" not in text:  # Those are C++, and have tests of their own.
                yield pytest.param(
                    code, (module if re.search(r"\.(entry|func)\b", text) else kernel)(text), id=code
                )


@pytest.mark.parametrize(("code", "text"), list(examples("Wrong")))
def test_wrong_example_draws_its_code(code, text):
    found = diagnostics(open_document(text))
    errors = {d.code for d in found if d.severity == "error"}
    assert code in {d.code for d in found}
    assert errors <= {code}
    if HAS_TOOLCHAIN:
        assert bool(ptxas_errors(text)) == bool(errors)


@pytest.mark.parametrize(("code", "text"), list(examples("Right")))
def test_right_example_is_clean(code, text):
    found = diagnostics(open_document(text))
    assert [d for d in found if d.code == code or d.severity in ("error", "warning")] == []
    if HAS_TOOLCHAIN:
        assert ptxas_errors(text) == ""
