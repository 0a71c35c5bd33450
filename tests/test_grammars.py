import pytest

from scripts.fill_grammars import GRAMMARS, MARKERS, filled


@pytest.mark.parametrize("grammar", MARKERS)
def test_keyword_lists_are_those_of_the_isa_table(grammar):
    current = (GRAMMARS / grammar).read_text("utf-8") == filled(grammar)
    assert current, "run: make generate"
