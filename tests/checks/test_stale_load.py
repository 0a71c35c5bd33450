from tests.checks.shapes import check_shape
from tests.harness import check_kernel


def test_neighbours_element_after_a_barrier():
    check_kernel("""
        mov.u32 %r8, %tid.x;
        mov.u32 %r9, %ctaid.x;
        mad.lo.u32 %r8, %r9, 64, %r8;
        mad.wide.u32 %rd8, %r8, 4, %rd0;
        st.global.u32 [%rd8], %r8;
        bar.sync 0;
        ld.global.nc.u32 %r10, [%rd8+4];
        //       ^^^ stale-load: may return the old value
    """)


def test_part_of_a_vector_after_a_conditional_atomic():
    check_kernel("""
        cvta.to.global.u64 %rd8, %rd0;
        @%p0 bra JOIN;
        red.add.u32 [%rd0+4], 1;
        JOIN: ld.global.nc.v2.u32 {%r8, %r9}, [%rd8];
        //             ^^^ stale-load
        ld.global.nc.u32 %r10, [%rd8+8];
    """)


def test_what_the_iteration_before_wrote():
    check_kernel("""
        LOOP: ld.global.nc.u32 %r8, [%rd0];
        //             ^^^ stale-load
        st.global.u32 [%rd0+4], %r8;
        add.s64 %rd0, %rd0, 4;
        setp.lt.u64 %p8, %rd0, %rd1;
        @%p8 bra LOOP;
    """)


def test_update_in_place():
    check_kernel("""
        LOOP: ld.global.nc.u32 %r8, [%rd0];
        add.u32 %r8, %r8, 1;
        st.global.u32 [%rd0], %r8;
        add.s64 %rd0, %rd0, 4;
        setp.lt.u64 %p8, %rd0, %rd1;
        @%p8 bra LOOP;
    """)


def test_other_buffers_other_fields_and_other_paths():
    check_kernel("""
        .reqntid 64
        mov.u32 %r8, %tid.x;
        mad.wide.u32 %rd8, %r8, 8, %rd0;
        st.global.u32 [%rd8], %r8;
        ld.global.nc.u32 %r9, [%rd8+4];
        ld.global.nc.u32 %r9, [%rd8+512];
        ld.global.nc.u32 %r9, [%rd1];
        @%p0 st.global.u32 [%rd2], %r9;
        @!%p0 ld.global.nc.u32 %r9, [%rd2];
        @%p1 bra ELSE;
        st.global.u32 [%rd3], %r9;
        ret;
        ELSE: ld.global.nc.u32 %r9, [%rd3];
    """)


def test_uniform_load():
    check_shape("st.global.u32 [%rd8], 0; bar.sync 0; «ldu».global.u32 %r9, [%rd0];", "stale-load")
