"""The note appears where the real ptxas has to copy registers."""

import re
import subprocess

import pytest

from ptx_lsp.checks.diagnostics import diagnostics
from tests.harness import TOOLCHAIN, check_kernel, module, needs_toolchain, open_document

LOAD = "ld.global.v4.f32 {%v0, %v1, %v2, %v3}, [%at];"
LOAD_MORE = "ld.global.v4.f32 {%v4, %v5, %v6, %v7}, [%at+16];"
COMPUTE = "".join(f"cvt.rn.f32.u32 %v{n}, %t; add.f32 %v{n}, %v{n}, {n}.5;" for n in range(4))


def vector(lanes):
    return "{" + ", ".join(f"%v{lane}" for lane in lanes) + "}"


def store(lanes, offset=32):
    return f"st.global.v{len(lanes)}.f32 [%at+{offset}], {vector(lanes)};"


def product(a, b):
    operands = ", ".join(map(vector, ("4567", a, b, "4567")))
    return f"{LOAD}{LOAD_MORE} mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {operands}; {store('4567')}"


COPIED = {
    "rotated": LOAD + store("1230"),
    "halves_swapped": LOAD + store("2301"),
    "pair_swapped": LOAD + store("10"),
    "pair_across_the_middle": LOAD + store("0123") + store("12", 64),
    "two_groups_crossed": LOAD + LOAD_MORE + store("0167") + store("4523", 64),
    "one_value_in_all_lanes": COMPUTE + store("0000"),
    "stored_in_two_orders": COMPUTE + store("0123") + store("1230", 48),
    "through_copies": LOAD + "mov.b32 %v4, %v1; mov.b32 %v5, %v0;" + store("4523"),
    "past_a_branch": LOAD + "setp.eq.b32 %p, %v0, 7; @%p bra END;" + store("1230") + "END:",
    "fragment_shuffled": product("0213", "01"),
    "fragment_from_even_lanes": product("0123", "02"),
    "vector_register": "ld.global.v4.f32 %w, [%at]; st.global.v4.f32 [%at+32], {%w.y, %w.x, %w.z, %w.w};",
    "wide_lanes": "ld.global.v2.b64 {%d0, %d1}, [%at]; st.global.v2.b64 [%at+32], {%d1, %d0};",
}
IN_PLACE = {
    "same_order": LOAD + store("0123"),
    "upper_pair": LOAD + store("0123") + store("23", 64),
    "load_is_narrowed": LOAD + store("12"),
    "halves_of_two_loads": LOAD + LOAD_MORE + store("0167"),
    "every_lane_computed": LOAD + "".join(f"add.f32 %v{n}, %v{n}, 1.0;" for n in range(4)) + store("1230"),
    "two_pairs": "ld.global.v2.f32 {%v0, %v1}, [%at]; ld.global.v2.f32 {%v2, %v3}, [%at+16];" + store("2301"),
    "registers_reused": LOAD
    + store("0123")
    + "ld.global.v4.f32 {%v3, %v2, %v1, %v0}, [%at+64];"
    + store("3210", 96),
    "zeros": "mov.b32 %v0, 0;" + store("0000"),
    "fragment_from_upper_pair": product("0123", "23"),
}
KERNELS = module(
    ".target sm_86\n"
    + "\n".join(
        f".entry {name}(.param .u64 buffer) {{ .reg .b32 %t, %v<8>; .reg .b64 %at, %d<2>; .reg .pred %p;"
        ".reg .v4 .f32 %w; ld.param.u64 %at, [buffer]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 128, %at;"
        f"{code} ret; }}"
        for name, code in (COPIED | IN_PLACE).items()
    )
)


def test_notes_are_on_the_kernels_that_copy():
    lines, found = KERNELS.split("\n"), diagnostics(open_document(KERNELS))
    noted = [lines[d.range.start.line] for d in found if d.code == "vector-realignment"]
    assert {re.search(r"\.entry (\w+)", line)[1] for line in noted} == set(COPIED)


@needs_toolchain
def test_ptxas_copies_in_those_kernels(tmp_path):
    (tmp_path / "k.ptx").write_text(KERNELS)
    subprocess.run(
        [TOOLCHAIN / "ptxas", "-arch", "sm_86", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True
    )
    sass = subprocess.check_output([TOOLCHAIN / "nvdisasm", "-c", "k.cubin"], cwd=tmp_path, text=True)
    kernels = dict(part.split(":", 1) for part in sass.split("\n.text.")[1:])
    copy = re.compile(r"(MOV R\d+|IMAD\.MOV\.U32 R\d+, RZ, RZ), R\d+")
    assert {name for name, code in kernels.items() if copy.search(code)} == set(COPIED)


def test_note_counts_the_copies_and_links_to_the_load():
    [note] = check_kernel("""
        ld.global.v4.u32 {%r8, %r9, %r10, %r11}, [%rd0];
        st.global.v4.u32 [%rd1], {%r9, %r10, %r11, %r8};
        //                       ^^^^^^^^^^^^^^^^^^^^^^ vector-realignment: about 4 MOVs
    """)
    assert note.related[0].range.start.line == note.range.start.line - 1


def test_updating_one_lane_forces_no_copy():
    check_kernel(
        """
        ld.global.v4.u32 {%r8, %r9, %r10, %r11}, [%rd0];
        add.u32 %r8, %r8, 1;
        st.global.v4.u32 [%rd0], {%r8, %r9, %r10, %r11};
        """,
        also=["vector-realignment"],
    )


@pytest.mark.parametrize("destination", ["{%r8, _, _, %r9}", "{%r8, %r10, %r10, %r9}"])
def test_results_may_be_discarded(destination):
    check_kernel(f"ld.global.v4.u32 {destination}, [%rd0];\nst.global.v2.u32 [%rd1], {{%r8, %r9}};")


def test_repeated_destination():
    check_kernel(
        """
        ld.global.v4.u32 {%r8, %r9, %r9, %r11}, [%rd0];
        //                          ^^^ repeated-destination: one of them is lost
        st.global.u32 [%rd1], %r9;
        mov.b32 {%h8, %h8}, %r0;
        //            ^^^ repeated-destination
        st.global.b16 [%rd2], %h8;
        """,
        also=["vector-realignment"],
    )
