"""Headers, declarations, functions and calls: ptxas's verdict, with one message for one slip."""

import re
from pathlib import Path

import pytest

import ptx_lsp
from ptx_lsp.checks.diagnostics import diagnostics
from tests.harness import (
    apply_fix,
    check_kernel,
    check_module,
    check_text,
    kernel,
    needs_toolchain,
    open_document,
    ptxas_errors,
)

HEADER = ".version 8.8\n.target sm_90\n.address_size 64\n"
REGISTERS = ".reg .b32 %r<9>; .reg .b64 %d<4>; .reg .f32 %f<4>; .reg .pred %p<3>; .reg .v4 .b32 v;"
FRAMES = {
    "file": "@\n",
    "module": HEADER + "@\n",
    "body": HEADER + ".global .u32 g[8];\n.entry k(.param .u64 p) {\n" + REGISTERS + "\n@\nret; }\n",
}


def snippets():
    _, *parts = re.split(r"\n\[(\w+)\]\n", Path(__file__).with_name("verdicts.txt").read_text())
    for frame, lines in zip(parts[::2], parts[1::2], strict=True):
        for line in lines.splitlines():
            yield pytest.param(FRAMES[frame].replace("@", line.replace("\\n", "\n")), id=line)


def assert_agrees(text):
    errors = [str(each) for each in ptx_lsp.check(text) if each.severity == "error"]
    assert bool(errors) == bool(ptxas_errors(text)), errors or ptxas_errors(text)


@needs_toolchain
@pytest.mark.parametrize("text", list(snippets()))
def test_the_verdict_is_that_of_ptxas(text):
    assert_agrees(text)


ACTUALS = """
    .reg .b32 r; .reg .f32 x; .reg .b64 d; .reg .v2 .b32 v; .param .b32 p; .param .f32 px;
    .param .align 4 .b8 a4[4]; .param .align 4 .b8 a8[8]; .param .align 8 .b8 wide[8];
"""


@needs_toolchain
@pytest.mark.parametrize(
    "formal", [".reg .u32 a", ".param .f32 a", ".param .align 4 .b8 a[8]", ".param .align 4 .b8 a[]"]
)
def test_call_arguments_fit_as_they_do_for_ptxas(formal):
    for actual in [
        "r",
        "x",
        "d",
        "v.x",
        "p",
        "px",
        "a4",
        "a8",
        "wide",
        "1",
        "1.0",
        "_",
        "g",
        "own",
        "r, r",
        "",
    ]:
        callee = f".global .u32 g; .func f({formal}) {{ ret; }}"
        assert_agrees(f"{HEADER}{callee} .entry k(.param .u32 own) {{ {ACTUALS} call f, ({actual}); }}\n")


def test_call_messages():
    check_module("""
        .func (.reg .b32 y) scale(.reg .u32 x) { ret; }
        .entry k() {
            .reg .b32 r; .reg .b64 d;
            kind: .callprototype _ (.reg .b32 _);
            call (r), scale, (d);
            //                ^ call-mismatch: `d` is .b64, but argument 1 of `scale` is .u32
            call scale, (r);
            //   ^^^^^ call-mismatch: `scale` has 1 result, but the call has 0
            call d, (r, r), kind;
            //      ^^^^^^ call-mismatch: `kind` takes 1 argument, but the call has 2
            call d, (r);
            //   ^ call-mismatch: needs a `.callprototype`
        }
    """)


def test_declaration_messages():
    check_kernel("""
        .rge .b32 a;
        //<^ invalid-declaration: did you mean `.reg`?
        .reg .bf16 b;
        //   ^^^^^ invalid-declaration: keep it in `.b16`
        .reg .b32 c[4];
        //        ^ invalid-declaration: registers cannot be indexed
        .const .u32 t[2] = {1, 2, 3};
        //                 ^ invalid-initializer: 3 values are given for 2 elements
        add.u32 a, c, 1;
    """)


def test_a_missing_header_is_one_error_and_the_rest_is_checked():
    check_text(".entry k() {\n//<^^^ invalid-header\nmov.b32 r, 1;\n//      ^ undeclared-name\n}\n")
    fragment = (
        ".reg .b32 r;\n//<^ invalid-header\nmov.b32 r, 1;\nmov.b32 r, s;\n//         ^ undeclared-name\nret;"
    )
    check_text(fragment)


def test_a_directive_raises_the_header():
    check_module("""
        .version 7.0
        .target sm_80
        .entry k() .explicitcluster { ret; }
        //         ^^^^^^^^^^^^^^^^ needs-target: sm_90
    """)


@pytest.mark.parametrize(
    ("wrong", "title", "expected"),
    [
        ("add.f32 sum, %f1, %f2;", "Declare `.reg .f32 sum;`", ".reg .pred %p<64>;\n.reg .f32 sum;\n"),
        ("@done ret;", "Declare `.reg .pred done;`", "\n.reg .pred done;"),
        ("mov.b32 %r70, 1;", "Widen to `%r<71>`", "%r<71>"),
        ("cvt.f32.s32 %f1, %r1;", "Add `.rn`", "cvt.rn.f32.s32"),
        ("mull.lo.u32 %r1, %r1, 2;", "Change to `mul`", "mul.lo.u32"),
        (
            "add.u32 %r1, %r1, %tid.x;",
            "Read `%tid.x` through a `mov`",
            "mov.u32 %tid_x, %tid.x;\nadd.u32 %r1, %r1, %tid_x;",
        ),
        (
            ".version 7.0\n.target sm_80\nelect.sync _|%p1, -1;",
            "Change to `.target sm_90` and `.version 8.0`",
            ".version 8.0",
        ),
    ],
)
def test_a_quick_fix_makes_the_module_valid(wrong, title, expected):
    document = open_document(kernel(wrong))
    [fix] = [fix for each in diagnostics(document) for fix in each.fixes if fix.title == title]
    fixed = apply_fix(document, fix)
    assert expected in fixed
    assert not ptxas_errors(fixed)
    assert [each for each in diagnostics(open_document(fixed)) if each.severity == "error"] == []
