"""What a user sees for asynchronous copies, mbarriers, textures and video instructions."""

from tests.harness import check_kernel


def test_source_size_cannot_exceed_the_copy():
    check_kernel("""
        cp.async.ca.shared.global [%r0], [%rd0], 8, 8;
        cp.async.ca.shared.global [%r0], [%rd0], 4, 8;
        //                                          ^ immediate-range: from 0 to the copy size, 4
    """)


def test_tensor_coordinates_follow_the_dimensions():
    check_kernel("""
        cp.async.bulk.prefetch.tensor.2d.L2.global [%rd0, {%r0, %r1}];
        cp.async.bulk.prefetch.tensor.3d.L2.global [%rd0, {%r0, %r1}];
        //                                                ^^^^^^^^^^ vector-shape: a vector of 3
    """)


def test_remote_arrival_gives_no_state():
    check_kernel("""
        mbarrier.arrive.shared::cluster.b64 _, [%r0];
        mbarrier.arrive.shared::cluster.b64 %rd8, [%r0];
        //                                  ^^^^ operand-type: write `_`
    """)


def test_parity_belongs_to_the_name():
    check_kernel("""
        mbarrier.try_wait.shared.parity.b64 %p8, [%r0], %r1;
        //                      ^^^^^^^ illegal-modifier: directly after `mbarrier.try_wait`
    """)


def test_layer_is_an_integer_among_float_coordinates():
    check_kernel("""
        .reg .u32 layer;
        mov.u32 layer, %r0;
        tex.a1d.v4.f32.f32 {%f8, _, _, _}, [%rd0, {layer, %f1}];
        tex.a1d.v4.f32.f32 {%f9, _, _, _}, [%rd0, {%f0, %f1}];
        //                                         ^^^ operand-type: integer as the layer
    """)


def test_vmad_negates_the_product_or_the_addend():
    check_kernel("""
        vmad.s32.s32.s32 %r8, -%r0, -%r1, -%r2;
        vmad.s32.s32.s32 %r9, -%r0, %r1, -%r2;
        //                               ^^^^ operand-type: not both
    """)
