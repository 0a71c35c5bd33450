"""The docs stay true where a program can tell."""

import re

import pytest

from scripts import generate_docs
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_list_of_diagnostics_is_that_of_the_rules():
    is_current = generate_docs.PAGE.read_text("utf-8") == generate_docs.page()
    assert is_current, "run: make generate"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_example_runs(capsys):
    exec((ROOT / "docs/commands.md").read_text("utf-8").split("```python\n")[1].partition("```")[0], {})
    assert [row.split()[:2] for row in capsys.readouterr().out.splitlines()] == [
        ["k", "sm_80"],
        ["k", "sm_90"],
    ]
