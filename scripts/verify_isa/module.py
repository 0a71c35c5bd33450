"""The module that instructions are tried in, and the names that it declares."""

from collections.abc import Sequence

from ptx_lsp.isa.targets import Platform, format_version
from ptx_lsp.isa.types import REGISTER_TYPES

NAMES = """\
registers   named for their type, alone or numbered: b32, u64, f16x2, pred, s8_0 to s8_255; p and q
vectors     v2_b16, v2_u32, v4_u32, v4_f32
variables   global_var, shared_var, const_var, local_var, param_var, and the array global_array
textures    tex_ref, surf_ref, and with texmode_independent sampler_ref
others      the label L, the .branchtargets list labels, the function func, the kernel other
"""
VECTORS = {"v2_b16": (".b16", 2), "v2_u32": (".u32", 2), "v4_u32": (".u32", 4), "v4_f32": (".f32", 4)}
OPAQUE = {".texref": "tex_ref", ".surfref": "surf_ref", ".samplerref": "sampler_ref"}


def describe(platform: Platform) -> str:
    assert platform.version and platform.target
    return " ".join([format_version(platform.version), platform.target.name, *sorted(platform.options)])


def write_module(platform: Platform, statements: Sequence[str]) -> tuple[str, int]:
    """The text, and the number of the line that holds the first statement."""
    head = _head(platform)
    return "\n".join([*head, *statements, "}", ""]), len(head) + 1


def _head(platform: Platform) -> list[str]:
    version, target = platform.version, platform.target
    assert version and target
    lacks = {
        ".f16x2": version < (4, 2) or target.number < 53,
        ".b128": version < (8, 3) or target.number < 70,
    }
    lines = [
        f".version {format_version(version)}",
        f".target {', '.join([target.name, *sorted(platform.options)])}",
        ".address_size 64" * (version >= (2, 3)),
        *(f".{space} .align 128 .b8 {space}_var[1024];" for space in ("global", "shared", "const")),
        ".global .u32 global_array[8];",
        ".global .texref tex_ref; .global .surfref surf_ref;" * (version >= (1, 5)),
        ".tex .u32 tex_ref;" * (version < (1, 5)),
        ".global .samplerref sampler_ref;" * ("texmode_independent" in platform.options),
        ".func func { ret; }",
        ".entry other { exit; }",
        ".entry tried" + " (.param .align 16 .b8 param_var[128])" * (version >= (1, 4)),
        "{",
        ".local .align 16 .b8 local_var[128];",
        ".reg .pred p, q;",
        *(f".reg {name} {name[1:]}, {name[1:]}_<256>;" for name in REGISTER_TYPES if not lacks.get(name)),
        *(f".reg .v{lanes} {element} {name};" for name, (element, lanes) in VECTORS.items()),
        "L:",
        "labels: .branchtargets L;" * (version >= (6, 0) and target.number >= 30),
    ]
    return [line for line in lines if line]
