from tests.checks.shapes import check_shape
from tests.harness import check_kernel, check_module


def test_constant_offsets_for_every_kind_of_access():
    check_kernel("""
        .shared .align 128 .b8 tile[1024];
        ld.shared.v2.b32 {%r8, %r9}, [tile+4];
        //                           ^^^^^^^^ misaligned-access: 4 bytes past an 8-byte boundary
        st.shared.u16 [tile+3], %h0;
        //            ^^^^^^^^ misaligned-access: 1 byte past a 2-byte
        red.shared.add.u64 [tile+12], %rd0;
        //                 ^^^^^^^^^ misaligned-access: 8-byte atomic
        mbarrier.init.shared.b64 [tile+20], 1;
        //                       ^^^^^^^^^ misaligned-access: this mbarrier
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r10}, [tile+40];
        //                                               ^^^^^^^^^ misaligned-access: ldmatrix row
        cp.async.cg.shared.global [tile+520], [%rd1], 16;
        //                        ^^^^^^^^^^ misaligned-access: copy's destination
        cp.async.wait_all;
    """)


def test_arithmetic_scopes_packing_and_conversions():
    check_kernel("""
        .shared .align 16 .b8 tile[1024];
        mov.u32 %r8, tile;
        { .reg .b32 %r8; mov.u32 %r8, 3; mad.lo.u32 %r9, %r0, 32, %r8; }
        add.u32 %r9, %r9, 5;
        add.u32 %r8, %r8, %r9;
        mov.b64 %rd8, {%r8, 0};
        cvta.shared.u64 %rd8, %rd8;
        st.v4.b32 [%rd8], {%r0, %r1, %r2, %r3};
        //        ^^^^^^ misaligned-access: 8 bytes past
        st.v4.b32 [%rd8+8], {%r0, %r1, %r2, %r3};
    """)


def test_both_arms_of_a_branch_are_off():
    check_kernel("""
        and.b64 %rd8, %rd0, -16;
        @%p0 bra ELSE;
        add.s64 %rd8, %rd8, 4;
        bra JOIN;
        ELSE: add.s64 %rd8, %rd8, 20;
        JOIN: st.global.v2.b32 [%rd8], {%r0, %r1};
        //                     ^^^^^^ misaligned-access
    """)


def test_one_arm_is_off():
    check_kernel("""
        .shared .align 16 .b8 tile[1024];
        mov.u32 %r8, tile;
        @%p0 bra JOIN;
        add.u32 %r8, %r8, 4;
        JOIN: st.shared.v2.b32 [%r8], {%r0, %r1};
        //                     ^^^^^ misaligned-access: on one path
    """)


def test_offset_that_a_later_choice_makes_up_for():
    check_kernel("""
        .shared .align 16 .b8 tile[1024];
        mov.u32 %r8, tile;
        @%p0 add.u32 %r8, %r8, 4;
        @%p0 st.shared.v2.b32 [%r8+4], {%r0, %r1};
        @!%p0 st.shared.v2.b32 [%r8], {%r0, %r1};
        @%p0 bra END;
        st.shared.v2.b32 [%r8+8], {%r0, %r1};
        END: ret;
    """)


def test_declared_alignment_is_too_low_and_is_reported_once():
    check_kernel("""
        .local .b8 cell[32];
        st.local.u64 [cell+8], %rd0;
        //           ^^^^^^^^ misaligned-access: `cell` is only .align 1
        st.local.u64 [cell+16], %rd0;
    """)


def test_code_that_aligns_a_variable_itself():
    check_kernel("""
        .shared .align 4 .b8 tile[1024];
        mov.u32 %r8, tile;
        add.u32 %r9, %r8, 15;
        and.b32 %r9, %r9, -16;
        st.shared.v4.b32 [%r9], {%r0, %r1, %r2, %r3};
        and.b32 %r10, %r8, 15;
        setp.eq.u32 %p8, %r10, 0;
        @%p8 st.shared.v4.b32 [tile], {%r0, %r1, %r2, %r3};
    """)


def test_dynamic_shared_memory_starts_on_16_bytes():
    check_module("""
        .extern .shared .align 1 .b8 pool[];
        .entry k() { st.shared.v2.u64 [pool+16], {0, 0}; }
    """)


def test_stride_between_threads():
    check_kernel("""
        mov.u32 %r8, %tid.x;
        mov.u32 %r9, %ctaid.x;
        mov.u32 %r10, %ntid.x;
        mad.lo.u32 %r8, %r9, %r10, %r8;
        setp.ge.u32 %p8, %r8, %r0;
        @%p8 ret;
        mad.wide.u32 %rd8, %r8, 12, %rd0;
        st.global.v2.b32 [%rd8], {%r0, %r1};
        //               ^^^^^^ misaligned-access: both thread 0 and thread 1
    """)


def test_only_the_aligned_threads_take_part():
    check_kernel("""
        mov.u32 %r8, %tid.x;
        mad.wide.u32 %rd8, %r8, 4, %rd0;
        and.b32 %r9, %r8, 3;
        setp.eq.u32 %p8, %r9, 0;
        @%p8 st.global.v4.b32 [%rd8], {%r0, %r1, %r2, %r3};
        mad.wide.u32 %rd9, %r8, 4, %rd1;
        and.b64 %rd10, %rd9, 15;
        setp.ne.u64 %p9, %rd10, 0;
        @%p9 ret;
        st.global.v4.b32 [%rd9], {%r0, %r1, %r2, %r3};
    """)


def test_padded_rows_break_ldmatrix():
    check_kernel("""
        .shared .align 16 .b8 tile[4096];
        mov.u32 %r8, %laneid;
        mov.u32 %r9, tile;
        mad.lo.u32 %r10, %r8, 72, %r9;
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r11}, [%r10];
        //                                               ^^^^^^ misaligned-access: in thread 1
        mad.lo.u32 %r10, %r8, 80, %r9;
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r11}, [%r10];
    """)


def test_lanes_whose_address_ldmatrix_ignores():
    check_kernel("""
        .shared .align 16 .b8 tile[4096];
        mov.u32 %r8, %laneid;
        mov.u32 %r9, tile;
        shr.u32 %r10, %r8, 3;
        mad.lo.u32 %r9, %r10, 4, %r9;
        mad.lo.u32 %r9, %r8, 16, %r9;
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r11}, [%r9];
    """)


def test_stride_of_a_loop():
    check_kernel("""
        LOOP: st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
        //                     ^^^^^^ misaligned-access: moves by 24 bytes
        st.global.v2.b32 [%rd0], {%r0, %r1};
        add.s64 %rd0, %rd0, 24;
        setp.lt.u64 %p8, %rd0, %rd1;
        @%p8 bra LOOP;
    """)


def test_index_of_a_loop_that_tests_first():
    check_kernel("""
        mov.u32 %r8, 0;
        LOOP: setp.ge.u32 %p8, %r8, %r0;
        @%p8 bra END;
        mad.wide.u32 %rd8, %r8, 4, %rd0;
        st.global.v4.b32 [%rd8], {%r0, %r1, %r2, %r3};
        //               ^^^^^^ misaligned-access: moves by 8 bytes
        add.u32 %r8, %r8, 2;
        bra LOOP;
        END: ret;
    """)


def test_loop_that_stores_in_every_fourth_iteration():
    check_kernel("""
        mov.u32 %r8, 0;
        LOOP: and.b32 %r9, %r8, 3;
        setp.ne.u32 %p8, %r9, 0;
        @%p8 bra NEXT;
        st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
        NEXT: add.s64 %rd0, %rd0, 4;
        add.u32 %r8, %r8, 1;
        setp.lt.u32 %p8, %r8, %r0;
        @%p8 bra LOOP;
    """)


def test_loop_that_runs_once():
    check_kernel("""
        mov.u32 %r8, 0;
        LOOP: st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
        add.s64 %rd0, %rd0, 4;
        add.u32 %r8, %r8, 1;
        setp.lt.u32 %p8, %r8, 1;
        @%p8 bra LOOP;
    """)


def test_peeling_until_the_pointer_is_aligned():
    check_kernel("""
        PEEL: and.b64 %rd8, %rd0, 15;
        setp.eq.u64 %p8, %rd8, 0;
        @%p8 bra WIDE;
        st.global.u32 [%rd0], 0;
        add.s64 %rd0, %rd0, 4;
        bra PEEL;
        WIDE: st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
    """)


def test_two_accesses_of_different_sizes_through_copies_of_a_pointer():
    check_kernel("""
        ld.global.u64 %rd8, [%rd0];
        st.global.v4.b32 [%rd8], {%r0, %r1, %r2, %r3};
        mad.wide.u32 %rd9, %r0, 16, %rd8;
        @%p0 st.global.u64 [%rd9+20], %rd1;
        //                 ^^^^^^^^^ misaligned-access: cannot both be on an 8-byte boundary
    """)


def test_two_accesses_that_exclude_each_other_or_use_a_new_pointer():
    check_kernel("""
        @%p0 st.global.v4.b32 [%rd0], {%r0, %r1, %r2, %r3};
        @!%p0 st.global.v4.b32 [%rd0+4], {%r0, %r1, %r2, %r3};
        @%p1 bra ELSE;
        st.global.u64 [%rd1], %rd0;
        bra JOIN;
        ELSE: st.global.u64 [%rd1+4], %rd0;
        JOIN: ld.global.u64 %rd2, [%rd2];
        st.global.u64 [%rd2+4], %rd0;
        st.global.u32 [%rd2], %r0;
    """)


def test_a_compilers_array_that_lands_well_is_only_a_note():
    text = """
        .entry k(.param .u64 k_param_0) {
        .reg .b32\t%r<2>;
        .shared .align 4 .b8 tile[64];
        st.shared.u64 [tile], 0;
        //            ^^^^^^ misaligned-access
        }
    """
    assert [found.severity for found in check_module(text)] == ["information"]
    beside = text.replace("tile[64];", "tile[64], flag[4]; st.shared.u32 [flag], 0;")
    assert [found.severity for found in check_module(beside)] == ["warning"]


def test_wmma_needs_no_more_than_its_widest_access():
    load = "wmma.load.c.sync.aligned.row.m16n16k16.shared.f32 {%f8, %f9, %f10, %f11, %f12, %f13, %f14, %f15},"
    check_shape(f".shared .align 32 .b8 tile[2048]; {load} [tile+16], 16;")
    check_shape(f".shared .align 32 .b8 tile[2048]; {load} «[tile+4]», 16;", "misaligned-access")
