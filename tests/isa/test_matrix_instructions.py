"""The slips that people make with tensor cores, and the places where ptxas and the manual differ."""

from tests.harness import check_kernel


def test_fragment_sizes_follow_the_shape_and_types():
    check_kernel("""
        mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3},
            {%r0, %r1}, {%r2}, {%f0, %f1, %f2, %f3};
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3},
            {%r0, %r1}, {%r2, %r3}, {%f0, %f1, %f2, %f3};
        //  ^^^^^^^^^^ vector-shape: takes a vector of 4
    """)


def test_a_shape_of_the_sparse_form_is_blamed_on_the_shape():
    check_kernel("""
        mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3},
        //              ^^^^^^^^^ illegal-modifier: .m16n8k16
            {%r0, %r1, %r2, %r3}, {%r4, %r5}, {%f0, %f1, %f2, %f3};
    """)


def test_an_accumulator_of_integer_zeros():
    check_kernel("""
        mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3},
            {%r0, %r1}, {%r2}, {0, 0, 0, 0};
        //                     ^^^^^^^^^^^^ operand-type: 0f00000000
    """)


def test_kind_f8f6f4_with_8_bit_floats_runs_on_more_targets_than_the_manual_says():
    check_kernel("""
        .target sm_100a
        mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e4m3.e4m3.f32 {%f0, %f1, %f2, %f3},
            {%r0, %r1, %r2, %r3}, {%r4, %r5}, {%f0, %f1, %f2, %f3};
    """)


def test_wgmma_says_which_k_a_type_has():
    check_kernel("""
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.tf32.tf32 {%f0, %f1, %f2, %f3}, %rd0, %rd1, 1, 1, 1;
        //                          ^^^^^^^^^ illegal-modifier: K is 8 for .tf32
    """)


def test_wgmma_with_a_in_registers_cannot_transpose_it():
    check_kernel("""
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3},
            {%r0, %r1, %r2, %r3}, %rd1, 1, 1, 1, 0, 0;
        //                                          ^ operand-count: takes 7 operands
    """)


def test_tcgen05_mma_refuses_an_address_in_an_unsigned_register():
    check_kernel("""
        .target sm_100a
        .reg .u32 accumulator;
        mov.u32 accumulator, %r0;
        tcgen05.mma.cta_group::1.kind::f16 [accumulator], %rd0, %rd1, %r1, %p0;
        //                                  ^^^^^^^^^^^ operand-type: takes .b32
    """)


def test_tcgen05_alloc_spells_out_its_state_space():
    check_kernel("""
        .target sm_100a
        tcgen05.alloc.cta_group::1.sync.aligned.shared.b32 [%r0], 32;
        //                                     ^^^^^^^ illegal-modifier: `.shared::cta`
    """)


def test_a_sparsity_ratio_is_one_modifier():
    check_kernel("""
        .version 9.4
        .target sm_107a
        tcgen05.ld.spcompress.sync.aligned.32x32b.x4.max.sp::2:4.f32.b2 {%r8}, {%f8, %f9}, [%r0];
    """)


def test_the_rarer_cta_group_is_the_slip():
    check_kernel("""
        .target sm_100a
        tcgen05.shift.cta_group::1.down [%r0];
        //           ^^^^^^^^^^^^^ mixed-cta-group: must all agree
        tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r0, 32;
        tcgen05.relinquish_alloc_permit.cta_group::2.sync.aligned;
    """)
