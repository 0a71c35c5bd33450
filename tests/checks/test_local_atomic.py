from tests.harness import check_kernel


def test_through_an_index_and_a_branch():
    check_kernel("""
        .local .align 4 .b8 counts[64];
        cvta.local.u64 %rd8, counts;
        @%p0 bra JOIN;
        mad.wide.u32 %rd8, %r0, 4, %rd8;
        JOIN: atom.exch.b32 %r8, [%rd8], 1;
        //                       ^^^^^^ local-atomic: points into .local (`counts`)
    """)


def test_one_of_two_pointers():
    check_kernel("""
        .local .align 4 .b8 cell[4];
        cvta.local.u64 %rd8, cell;
        selp.b64 %rd8, %rd8, %rd0, %p0;
        @!%p0 red.add.u32 [%rd8], 1;
        red.add.u32 [%rd8], 1;
        //          ^^^^^^ local-atomic: on one path
    """)


def test_a_register_that_held_a_local_address_before():
    check_kernel("""
        .local .align 4 .b8 cell[4];
        cvta.local.u64 %rd8, cell;
        st.u32 [%rd8], 0;
        mov.u64 %rd8, %rd0;
        red.add.u32 [%rd8], 1;
    """)


def test_code_that_asks_for_the_space():
    check_kernel("""
        .local .align 4 .b8 cell[4];
        cvta.local.u64 %rd8, cell;
        isspacep.local %p8, %rd8;
        @!%p8 red.add.u32 [%rd8], 1;
    """)
