from tests.checks.shapes import check_shape
from tests.harness import check_kernel


def test_arithmetic_in_32_bits_is_reported_once():
    check_kernel("""
        cvt.u32.u64 %r8, %rd0;
        //<^^^^^^^^ truncated-pointer: drops the upper half
        mad.lo.u32 %r8, %r0, 4, %r8;
        cvt.u64.u32 %rd8, %r8;
        LOOP: st.global.u32 [%rd8], %r0;
        st.global.u32 [%rd8+4], %r0;
        add.s64 %rd8, %rd8, 8;
        setp.lt.u64 %p8, %rd8, %rd1;
        @%p8 bra LOOP;
    """)


def test_mask_with_too_few_digits():
    check_kernel("""
        and.b64 %rd8, %rd0, 0xFFFFFFF0;
        //<^^^^ truncated-pointer
        st.u32 [%rd8], %r0;
        and.b64 %rd8, %rd0, 0xFFFFFFFFFFFFFFF0;
        st.u32 [%rd8], %r0;
    """)


def test_pointer_loaded_in_32_bits():
    check_kernel("""
        ld.global.u32 %rd8, [%rd0];
        //<^^^^^^^^^^ truncated-pointer: gives only 32 bits
        cvta.to.global.u64 %rd8, %rd8;
        st.global.u32 [%rd8], %r0;
    """)


def test_upper_half_is_thrown_away():
    check_kernel("""
        mov.b64 {%r8, _}, %rd0;
        //<^^^^ truncated-pointer
        mov.b64 %rd8, {%r8, 0};
        st.global.u32 [%rd8], %r0;
    """)


def test_halves_that_are_put_together_again():
    check_kernel("""
        mov.b64 {%r8, %r9}, %rd0;
        add.cc.u32 %r8, %r8, 16;
        addc.u32 %r9, %r9, 0;
        mov.b64 %rd8, {%r8, %r9};
        st.global.u32 [%rd8], %r0;
        cvt.u64.u32 %rd9, %r9;
        cvt.u64.u32 %rd10, %r8;
        shl.b64 %rd9, %rd9, 32;
        add.s64 %rd9, %rd9, %rd10;
        st.global.u32 [%rd9], %r0;
    """)


def test_offsets_and_shared_addresses_fit_in_32_bits():
    check_kernel("""
        cvt.u32.u64 %r8, %rd1;
        cvt.u64.u32 %rd8, %r8;
        add.s64 %rd9, %rd8, %rd0;
        st.global.u32 [%rd9], %r0;
        cvta.to.shared.u64 %rd10, %rd2;
        cvt.u32.u64 %r9, %rd10;
        st.shared.u32 [%r9], %r0;
        cvt.u64.u32 %rd10, %r9;
        cvta.shared.u64 %rd10, %rd10;
        st.u32 [%rd10], %r0;
    """)


def test_rounding_in_32_bits_blames_the_cut():
    check_shape(
        "«cvt.u32.u64» %r9, %rd0; and.b32 %r9, %r9, -16; cvt.u64.u32 %rd9, %r9; st.global.u32 [%rd9], 0;",
        "truncated-pointer",
    )


def test_upper_half_shifted_back_in_two_steps():
    check_shape("""
        mov.b64 {%r9, %r10}, %rd0; cvt.u64.u32 %rd9, %r9; mul.wide.u32 %rd10, %r10, 65536;
        mad.lo.u64 %rd9, %rd10, 65536, %rd9; st.global.u32 [%rd9], 0;
    """)
