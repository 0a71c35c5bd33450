from ptx_lsp.checks.diagnostics import diagnostics
from tests.checks.shapes import check_shape, shapes
from tests.harness import apply_fix, check_module, kernel, open_document

HINTS = ["unused-result", "unused-declaration", "unreachable-code"]


@shapes(
    load="«ld.global.u32 %r9, [%rd8];»",
    chain="ld.global.u32 %r9, [%rd8]; mul.lo.u32 %r10, %r9, %r9; «add.u32 %r11, %r10, %r9;»",
    overwritten="«mov.u32 %r9, 1;» mov.u32 %r9, 2; st.global.u32 [%rd8], %r9;",
    sum_that_only_feeds_itself="""
        mov.u32 %r9, 0; mov.u32 %r10, 0;
        LOOP: «add.u32 %r9, %r9, %r10;» add.u32 %r10, %r10, 1; setp.lt.u32 %p8, %r10, %r0; @%p8 bra LOOP;
    """,
    through_a_guard="setp.eq.u32 %p8, %r8, 0; «@%p8 mov.u32 %r9, 1;»",
    shuffle="«shfl.sync.bfly.b32 %r9, %r8, 1, 31, -1;»",
    lane="ld.global.v2.u32 {%r9, «%r10»}, [%rd8]; st.global.u32 [%rd8], %r9;",
)
def test_unused_result(text):
    check_shape(text, "unused-result", also=HINTS)


@shapes(
    register=".reg .b32 «%spare»;",
    first_of_a_list=".reg .b32 «%a», %b; mov.u32 %b, 1; st.global.u32 [%rd8], %b;",
    last_of_a_list=".reg .b32 %a, /* or, */ «%b»<4>; mov.u32 %a, 1; st.global.u32 [%rd8], %a;",
    whole_list="«.reg .b32 %a, %b, %c<9>;»",
    array=".shared .align 4 .b8 «tile»[64];",
    shadowed=".reg .b32 «%a»; { .reg .b32 %a; mov.u32 %a, 1; st.global.u32 [%rd8], %a; }",
)
def test_unused_declaration(text):
    check_shape(text, "unused-declaration", also=HINTS)


@shapes(
    after_a_return="ret; «mov.u32 %r9, 1;» st.global.u32 [%rd8], %r9;",
    jumped_over="bra END; «st.global.u32 [%rd8], %r8;» LOOP: bra LOOP; END: ret;",
)
def test_unreachable_code(text):
    check_shape(text, "unreachable-code", also=HINTS)


@shapes(
    default="mov.u32 %r9, 0; @%p0 ld.global.u32 %r9, [%rd8]; st.global.u32 [%rd8], %r9;",
    atomic="atom.global.add.u32 %r9, [%rd8], 1;",
    volatile="ld.volatile.global.u32 %r9, [%rd8];",
    only_the_carry="add.cc.u32 %r9, %r0, %r1; addc.u32 %r10, %r2, 0; st.global.u32 [%rd8], %r10;",
    half_of_a_pair="mov.b64 {%r9, %r10}, %rd1; st.global.u32 [%rd8], %r10;",
    range_used_in_part=".reg .b32 %x<100>; mov.u32 %x7, 1; st.global.u32 [%rd8], %x7;",
    two_endings="exit; ret;",
)
def test_no_hint(text):
    check_shape(text, also=HINTS)


def test_results_of_a_function_are_used():
    check_module(".func (.reg .b32 out) f(.reg .b32 unused) { mov.u32 out, 1; ret; }", also=HINTS)


def test_a_compilers_output_draws_no_hints():
    text = """
        .visible .entry k(.param .u64 k_param_0)
        { .reg .pred %p<2>; .reg .b64 %SP, %rd<2>; ld.param.u64 %rd1, [k_param_0]; ret;
        $L__BB0_1: mov.u64 %rd1, 0; }
    """
    check_module(text, also=HINTS)


def test_borrowed_names_do_not_make_a_compiler():
    check_module("""
        .visible .entry k(.param .u64 k_param_0)
        {
            .reg .b64 %rd<2>;
            ld.param.u64 %rd1, [k_param_0];
        //  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ unused-result: `%rd1` is never used
        }
    """)


def test_the_fix_removes_the_whole_chain_and_nothing_else():
    kept = "add.u32 %r9, %r0, 1;\nst.global.u32 [%rd0], %r9;"
    text = f"{kept}\nmul.lo.u32 %r10, %r9, 3;\n«add.u32 %r11, %r10, 1;»"
    [hint] = check_shape(text, "unused-result: 1 more instruction")
    assert hint.fixes[0].title == "Remove 2 unused instructions"
    document = open_document(kernel(text.replace("«", "").replace("»", "")))
    [fix] = [fix for found in diagnostics(document) for fix in found.fixes]
    assert apply_fix(document, fix) == kernel(kept)
