"""Every quick fix removes its diagnostic, whatever slip drew it."""

import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ptx_lsp.checks.diagnostics import diagnostics
from tests.harness import ROOT, apply_fix, open_document

TEXTS = [(ROOT / name).read_text() for name in ("tests/tour.ptx", "examples/scan.ptx")]
TOKEN = re.compile(r"//.*|([%.$]?\w+|\S)")


def with_a_slip(draw):
    text = draw.choice(TEXTS)
    tokens = [match for match in TOKEN.finditer(text) if match[1]]
    token = draw.choice(tokens)
    word, at = token[0], draw.randrange(len(token[0]))
    slips = ["", word + "9", word[:at] + word[at + 1 :], word * 2, draw.choice(tokens)[0], "%laneid", ".rn"]
    return text[: token.start()] + draw.choice(slips) + text[token.end() :]


def alike(found, diagnostic):
    """A repeated slip is shown once, with a count that a fix of one place lowers."""
    return sum((each.code, each.message) == (diagnostic.code, diagnostic.message) for each in found)


@settings(max_examples=settings().max_examples * 3)
@given(st.integers(0, 2**32))
def test_a_fix_removes_its_diagnostic(seed):
    document = open_document(with_a_slip(random.Random(seed)))
    found = diagnostics(document)
    for diagnostic in random.Random(seed).sample(found, min(len(found), 2)):
        for fix in diagnostic.fixes:
            after = diagnostics(open_document(apply_fix(document, fix)))
            assert alike(after, diagnostic) < alike(found, diagnostic), (diagnostic.message, fix.title)
            assert "internal-error" not in {each.code for each in after}
