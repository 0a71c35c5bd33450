import re
import subprocess

import pytest

from tests.harness import TOOLCHAIN, check_kernel, kernel, needs_toolchain, open_document

EXPRESSIONS = [
    "1 + 2 * 3", "010 + 0x10 + 0b10", "-7 / 2", "-7 % 4", "7 % -4", "-8 >> 1", "(.u64)-8 >> 60",
    "~0 > 1", "-1 < 1", "-1 < 1U", "0 ? 1 : 2 ? 3 : 4", "!5 || 2 && 3", "6 & 3 | 8 ^ 1", "WARP_SZ - 1",
    "1.5 < 2.5", "1 << 33 >> 32", "1 << 65", "18446744073709551617",
]  # fmt: skip


@needs_toolchain
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_constant_has_the_value_that_ptxas_gives_it(expression, tmp_path):
    text = kernel(f"mov.b64 %rd9, {expression};")
    *_, instruction = open_document(text).module.functions[0].ordered()
    marker = 0x1122334455667788
    (tmp_path / "k.ptx").write_text(f"{text}.visible .global .u64 v[2] = {{{marker}, {expression}}};\n")
    subprocess.run([TOOLCHAIN / "ptxas", "-arch=sm_90a", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)
    stored = re.search(
        re.escape(marker.to_bytes(8, "little")) + b"(.{8})", (tmp_path / "k.cubin").read_bytes(), re.S
    )
    assert instruction.operands[1].value % 2**64 == int.from_bytes(stored[1], "little")


def test_a_constant_without_a_value_says_why():
    check_kernel("""
        mov.b32 %r1, 4 / 2;
        mov.b32 %r1, 4 / 0;
        //           ^^^^^ invalid-constant: divides by zero
        mov.b32 %r1, 4 %(2);
        mov.b32 %r1, 4 %(0);
        //           ^^^^^^ invalid-constant: divides by zero
        mov.b32 %r1, 09;
        //           ^^ invalid-constant: octal
        mov.f32 %f1, -0f3F800000;
        //           ^^^^^^^^^^^ invalid-constant: takes no operator
        mov.f32 %f1, 1.0 + 1;
        //           ^^^^^^^ invalid-constant: cannot mix
        mov.b64 %rd1, 99999999999999999999999;
        //            ^^^^^^^^^^^^^^^^^^^^^^^ invalid-constant: does not fit in 64 bits
    """)
