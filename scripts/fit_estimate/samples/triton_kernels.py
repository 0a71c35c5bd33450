# mypy: ignore-errors
"""Model-written Triton kernels, compiled to PTX without a GPU: python triton_kernels.py FOLDER."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gelu(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    at = tl.program_id(0) * A * B + tl.arange(0, A * B)
    v = tl.load(x + at, at < n).to(tl.float32) + tl.load(y + at, at < n)
    tl.store(z + at, v * tl.sigmoid(1.6 * (v + 0.04 * v * v * v)), at < n)


@triton.jit
def softmax(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    column = tl.arange(0, A * B)
    v = tl.load(x + tl.program_id(0) * n + column, column < n, -1e4).to(tl.float32)
    e = tl.exp(v - tl.max(v, 0))
    tl.store(z + tl.program_id(0) * n + column, e / tl.sum(e, 0), column < n)


@triton.jit
def norm(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    row, total = tl.program_id(0) * n, tl.zeros([A * B], tl.float32)
    for start in range(0, n, A * B):
        at = start + tl.arange(0, A * B)
        v = tl.load(x + row + at, at < n, 0).to(tl.float32)
        total += v * v
    scale = tl.rsqrt(tl.sum(total, 0) / n)
    for start in range(0, n, A * B):
        at = start + tl.arange(0, A * B)
        tl.store(z + row + at, tl.load(x + row + at, at < n) * scale * tl.load(y + at, at < n), at < n)


@triton.jit
def transposed_scan(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    i, j = tl.program_id(0) * A + tl.arange(0, A), tl.program_id(1) * B + tl.arange(0, B)
    v = tl.load(x + i[:, None] * n + j[None, :], j[None, :] < n).to(tl.float32)
    tl.store(z + i[:, None] + j[None, :] * n, tl.cumsum(v, 1), i[:, None] < n)


@triton.jit
def product(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    i, j, k = tl.program_id(0) * A + tl.arange(0, A), tl.program_id(1) * B + tl.arange(0, B), tl.arange(0, 32)
    left, right = x + i[:, None] * n + k[None, :], y + k[:, None] * n + j[None, :]
    total = tl.zeros([A, B], tl.float32)
    for start in range(0, n, 32):
        total += tl.dot(tl.load(left, k[None, :] < n - start, 0), tl.load(right, k[:, None] < n - start, 0))
        left, right = left + 32, right + 32 * n
    tl.store(z + i[:, None] * n + j[None, :], total, (i[:, None] < n) & (j[None, :] < n))


@triton.jit
def attend(x, y, z, n, A: tl.constexpr, B: tl.constexpr):
    i, j, d = tl.program_id(0) * A + tl.arange(0, A), tl.arange(0, B), tl.arange(0, 64)
    q = tl.load(x + i[:, None] * 64 + d[None, :])
    top, weight, out = (
        tl.full([A], -1e9, tl.float32),
        tl.zeros([A], tl.float32),
        tl.zeros([A, 64], tl.float32),
    )
    for start in range(0, n, B):
        scores = tl.dot(q, tl.load(y + (start + j[None, :]) * 64 + d[:, None]))
        new = tl.maximum(top, tl.max(scores, 1))
        p, fade = tl.exp2(scores - new[:, None]), tl.exp2(top - new)
        values = tl.load(y + (n + start + j[:, None]) * 64 + d[None, :])
        out = tl.dot(p.to(q.dtype), values, out * fade[:, None])
        top, weight = new, weight * fade + tl.sum(p, 1)
    tl.store(z + i[:, None] * 64 + d[None, :], out / weight[:, None])


SHAPES = [(32, 32, 4, "fp32"), (64, 64, 4, "fp16"), (128, 64, 8, "bf16"), (128, 32, 4, "fp16")]

for number, kernel in enumerate((gelu, softmax, norm, transposed_scan, product, attend)):
    for index, (a, b, warps, element) in enumerate(SHAPES):
        for arch in [(80, 90, 100), (86, 90, 120)][(number + index) % 2]:
            signature = dict.fromkeys("xyz", f"*{element}") | {"n": "i32", "A": "constexpr", "B": "constexpr"}
            aligned = {(n,): [["tt.divisibility", 16]] for n in range(4 * ((index + arch // 10) % 3 > 0))}
            source = ASTSource(kernel, signature, {"A": a, "B": b}, aligned)
            built = triton.compile(source, GPUTarget("cuda", arch, 32), {"num_warps": warps})
            Path(sys.argv[1], f"{kernel.__name__}_{a}x{b}_sm{arch}.ptx").write_text(built.asm["ptx"])
