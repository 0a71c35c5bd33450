from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptx_lsp.checks import fixes
from ptx_lsp.ide import formatting
from ptx_lsp.ide.formatting import FormatError, changes, format_text, text_edits
from ptx_lsp.source.buffer import Buffer
from ptx_lsp.syntax.statements import Statements
from ptx_lsp.syntax.tokens import TOKEN
from ptx_lsp.work import finish
from tests.harness import ROOT

TOUR = (ROOT / "tests/tour.ptx").read_text()


def formatted(text):
    return finish(format_text(text))


def check(before, after):
    before, after = (dedent(text).removeprefix("\n") for text in (before, after))
    assert formatted(before) == after
    assert formatted(after) == after


def edited(text, *lines):
    source, buffer = Statements(Buffer(text)), Buffer(text)
    fixes.apply(buffer, finish(text_edits(source.buffer, finish(changes(source, *lines)))))
    return buffer.text


def test_indents_and_aligns():
    check(
        """

        .global .u32 table [2] ={
        1,  20,
        300, 4
        } ;
        .entry k ( .param.u64 p,
        .param .u32 n )
        {

        .reg.pred p;// flag
        .reg .b32 a,b,
        c;
          loop :
        @ !p  mul .lo.s32 a,b , 2*4 ;   // one
                                        // and more
        // alone


        st.global.v2.u32 [ p + 8 ],{ a,
        b };
        {mov.b32 a,0;ret;}
        }""",
        """
        .global .u32 table[2] = {
            1,  20,
            300, 4
        };
        .entry k(.param .u64 p,
                 .param .u32 n)
        {
            .reg .pred p;                           // flag
            .reg .b32 a, b,
                      c;
        loop:
            @!p mul .lo.s32 a, b, 2*4;              // one
                                                    // and more
            // alone

            st.global.v2.u32 [p + 8], {a,
                                       b};
            { mov.b32 a, 0;  ret; }
        }
        """,
    )


def test_gathers_what_nvcc_spreads_out():
    check(
        """
        .func  (.param .b32 r) f
        (
        \t.param .b64 a
        )
        ;
        .entry k()
        {
        \t{ // callseq 0
        \tcall.uni (r),\x20
        \tf,\x20
        \t(
        \ta
        \t);
        \t} // callseq 0

        }
        .file\t1 "a  b.cu"
        """,
        """
        .func (.param .b32 r) f(
            .param .b64 a
        );
        .entry k()
        {
            {   // callseq 0
                call.uni        (r), f, (a);
            }   // callseq 0
        }

        .file 1 "a  b.cu"
        """,
    )


@pytest.mark.parametrize(
    "lines",
    [
        "  add.u32  a,,b ;",
        "  add.u32  a,b",
        " #define  X  1",
        "  /* one\n\n\n       two */  ret ;",
        "  add.u32  a, /* one\n two */\n b;",
        "@@DWARF  .byte 1,2",
    ],
)
def test_leaves_alone_what_it_does_not_understand(lines):
    assert formatted(f".entry k()\n{{\n{lines}\nmov.b32 a,0;\n}}\n") == (
        f".entry k()\n{{\n{lines}\n    mov.b32         a, 0;\n}}\n"
    )


def test_a_function_with_a_missing_brace_keeps_its_indentation():
    broken = ".entry j()\n{\n  {\n  ret;\n}\n"
    assert formatted(broken + ".entry k()\n{\nret;\n}\n") == broken + ".entry k()\n{\n    ret;\n}\n"


def test_each_line_keeps_its_end():
    assert formatted(".entry k()\r\n{\nret;\r\n}\r\n\0") == ".entry k()\r\n{\n    ret;\r\n}\r\n\0"


def test_a_range_changes_only_its_lines():
    assert (
        edited(".entry k()\n{\nret;\n{\nret;\n}\n}\n", 4, 4) == ".entry k()\n{\nret;\n{\n        ret;\n}\n}\n"
    )


def test_many_changes_become_few_edits():
    text = ".entry k()\n{\n" + "ret;\n\n\n" * 600 + "}"
    source = Statements(Buffer(text))
    assert len(finish(text_edits(source.buffer, finish(changes(source))))) == 2
    assert edited(text) == formatted(text)


def test_refuses_rather_than_change_a_token(monkeypatch):
    monkeypatch.setattr(formatting.layout, "spaced", lambda text, kind: text.replace(" ", ""))
    with pytest.raises(FormatError, match="a token in lines 1 to 2 would change"):
        formatted(".entry k() { bra done; }\n")


def test_refuses_what_is_not_ptx():
    with pytest.raises(FormatError, match="line 1 is not PTX"):
        formatted("int f(int x) {\n  return x;\n}\n")


GAPS = [" ", "  ", "\t", "\n", "\n\n\n", " // c\n", "/* c */", " /* c\n d */ "]
SLIPS = ["", ";", "{", "}", "(", ",", '"', "/*", "*/", "#", "\f", "é", ":"]


@st.composite
def disturbed(draw, insertions):
    places = [offset for token in TOKEN.finditer(TOUR) for offset in token.span()]
    text = TOUR
    for at in sorted(draw(st.lists(st.sampled_from(places), max_size=25)), reverse=True):
        text = text[:at] + draw(st.sampled_from(insertions)) + text[at:]
    return text


def words(text):
    return [token[0].rstrip() for token in TOKEN.finditer(text)]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(disturbed(GAPS) | disturbed(GAPS * 4 + SLIPS))
def test_tokens_stay_and_once_is_enough(text):
    once = formatted(text)
    assert words(once) == words(text)
    assert formatted(once) == once
    assert edited(text) == once
