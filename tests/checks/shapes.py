"""Many shapes of one fault in little room. `«...»` marks what the carets of the harness would."""

import re
import textwrap

import pytest

from tests.harness import check_kernel

_START = "mov.u32 %r8, %tid.x; mad.wide.u32 %rd8, %r8, 64, %rd0; // ptx-lsp: ignore[unused-result]"


def shapes(**kernels):
    """Runs a test once for each kernel, under its name."""
    return pytest.mark.parametrize("text", list(kernels.values()), ids=list(kernels))


def check_shape(text, mark="", *, threads=64, **options):
    """`%r8` is the thread's number, and `%rd8` points to 64 bytes of its own. `mark` follows the carets."""
    lines = [f".reqntid {threads}"] if threads else []
    lines.append(_START)
    for line in textwrap.dedent(text).strip("\n").split("\n"):
        lines.append("   " + re.sub("[«»]", "", line))
        if marked := re.search("«(.*)»", line):
            lines.append(f"// {' ' * marked.start()}{'^' * len(marked[1])} {mark}")
    assert bool(mark) == ("«" in text)
    return check_kernel("\n".join(lines), **options)
