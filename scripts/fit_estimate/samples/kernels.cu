// Model-written samples for fitting the estimate: everyday CUDA kernels. They are compiled, never run.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>

namespace cg = cooperative_groups;
#define UNROLL _Pragma("unroll")
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDED(i, n) for (int i = ID; i < n; i += gridDim.x * blockDim.x)
#define KERNEL template <class T, int N> __global__ void
#define IN const T* __restrict__

KERNEL axpy(IN x, T* y, int n) { STRIDED(i, n) UNROLL for (int j = 0; j < N; j++) y[i + j * n] += x[i + j * n] * n; }
KERNEL polynomial(IN x, T* y, int n) {
  T v = x[ID], r = 0;
  for (int i = 0; i < n; i++) UNROLL for (int j = 0; j < N; j++) r = r * v + x[j];
  y[ID] = r;
}
KERNEL transpose(IN x, T* y, int n) {
  __shared__ T tile[32][33];
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  UNROLL for (int j = 0; j < N; j++) if (c < n) tile[threadIdx.y + j][threadIdx.x] = x[(r + j) * n + c];
  __syncthreads();
  UNROLL for (int j = 0; j < N; j++) y[(c + j) * n + r] = tile[threadIdx.x][threadIdx.y + j];
}
KERNEL stencil(IN x, T* y, int n) {
  T ring[2 * N + 1] = {};
  for (int z = 0; z < n; z++) {
    size_t at = (size_t)z * n * n + ID;
    UNROLL for (int j = 0; j < 2 * N; j++) ring[j] = ring[j + 1];
    T sum = ring[2 * N] = x[at];
    UNROLL for (int j = 1; j <= N; j++) sum += (ring[N - j] + ring[N + j] + x[at + j] + x[at - j * n]) * T(j);
    y[at] = sum;
  }
}
KERNEL gemm(IN a, T* c, int n) {
  __shared__ T sa[8][16 * N], sb[8][16 * N];
  T acc[N][N] = {};
  int tx = threadIdx.x, ty = threadIdx.y;
  for (int k0 = 0; k0 < n; k0 += 8) {
    for (int i = ty * 16 + tx; i < 128 * N; i += 256) {
      sa[i % 8][i / 8] = a[(blockIdx.y * 16 * N + i / 8) * n + k0 + i % 8];
      sb[i / (16 * N)][i % (16 * N)] = a[(k0 + i / (16 * N)) * n + blockIdx.x * 16 * N + i % (16 * N)];
    }
    __syncthreads();
    UNROLL for (int k = 0; k < 8; k++) UNROLL for (int i = 0; i < N; i++) UNROLL for (int j = 0; j < N; j++)
      acc[i][j] += sa[k][ty * N + i] * sb[k][tx * N + j];
    __syncthreads();
  }
  UNROLL for (int i = 0; i < N; i++) UNROLL for (int j = 0; j < N; j++) c[(ty * N + i) * n + tx * N + j] = acc[i][j];
}
KERNEL nbody(IN p, T* f, int n) {
  T own[N][3], force[N][3] = {};
  UNROLL for (int j = 0; j < 3 * N; j++) own[j / 3][j % 3] = p[ID * 3 * N + j];
  for (int i = 0; i < n; i++) UNROLL for (int j = 0; j < N; j++) {
    T x = p[4 * i] - own[j][0], y = p[4 * i + 1] - own[j][1], z = p[4 * i + 2] - own[j][2];
    T r = rsqrt(x * x + y * y + z * z + T(0.01)), s = p[4 * i + 3] * r * r * r;
    force[j][0] += x * s, force[j][1] += y * s, force[j][2] += z * s;
  }
  UNROLL for (int j = 0; j < 3 * N; j++) f[ID * 3 * N + j] = force[j / 3][j % 3];
}
KERNEL softmax(IN x, T* y, int n) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  T v[N], top = -1e30, sum = 0;
  UNROLL for (int j = 0; j < N; j++) top = max(top, v[j] = threadIdx.x + 32 * j < n ? x[ID + 32 * j] : top);
  top = cg::reduce(warp, top, cg::greater<T>());
  UNROLL for (int j = 0; j < N; j++) sum += v[j] = exp(v[j] - top);
  sum = cg::reduce(warp, sum, cg::plus<T>());
  UNROLL for (int j = 0; j < N; j++) y[ID + 32 * j] = v[j] / sum;
}
KERNEL option_price(IN x, T* y, int n) {
  STRIDED(i, n) UNROLL for (int j = 0; j < N; j++) {
    T s = x[i + j * n], k = x[i + 1], t = x[i + 2], d = (log(s / k) + T(0.07) * t) / sqrt(t);
    y[i + j * n] = s * erfc(d) - k * exp(-t) * erfc(d - sqrt(t));
  }
}
KERNEL waves(IN x, T* y, int n) { STRIDED(i, n) y[i] = N > 1 ? pow(x[i], x[i + 1]) + atan2(x[i], T(n)) : sin(x[i]); }
KERNEL sparse_rows(IN x, T* y, int n) {
  const int* index = (const int*)x;
  T sum[N] = {};
  for (int i = index[ID]; i < index[ID + 1]; i++) UNROLL for (int j = 0; j < N; j++) sum[j] += x[i] * x[index[n + i] * N + j];
  UNROLL for (int j = 0; j < N; j++) atomicAdd(y + ID * N + j, sum[j]);
}
KERNEL sort_network(IN x, T* y, int n) {
  T v[N];
  UNROLL for (int j = 0; j < N; j++) v[j] = x[ID + j * n];
  UNROLL for (int i = 0; i < N; i++) UNROLL for (int j = i % 2; j + 1 < N; j += 2) {
    T low = min(v[j], v[j + 1]);
    v[j + 1] = max(v[j], v[j + 1]), v[j] = low;
  }
  UNROLL for (int j = 0; j < N; j++) y[ID + j * n] = v[j];
}
KERNEL mix(IN x, T* y, int n) {
  T s[N];
  UNROLL for (int j = 0; j < N; j++) s[j] = x[ID * N + j];
  for (int i = 0; i < n; i++) UNROLL for (int j = 0; j < 2 * N; j++)
    s[j % N] = (s[j % N] << 7 | s[j % N] >> 25) + (s[(j + 1) % N] ^ s[(j + 3) % N]) * 0x9e3779b9u;
  UNROLL for (int j = 0; j < N; j++) y[ID * N + j] = s[j];
}
KERNEL gather(IN x, T* y, int n) {
  STRIDED(i, n) {
    T rest = i, at = 0;
    UNROLL for (int j = 0; j < N; j++) at += rest % x[j] * x[N + j], rest /= x[j];
    y[i] = x[at];
  }
}
KERNEL prefix(IN x, T* y, int n) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  T carry = 0;
  STRIDED(i, n) UNROLL for (int j = 0; j < N; j++) {
    y[i * N + j] = carry += cg::inclusive_scan(warp, x[i * N + j]);
    carry = warp.shfl(carry, 31);
  }
  cg::this_grid().sync();
  y[ID] += carry;
}
KERNEL convolve(IN x, T* y, int n) {
  T sum = 0;
  UNROLL for (int j = 0; j < N * N; j++) {
    int row = blockIdx.y + j / N - N / 2, column = ID + j % N - N / 2;
    if (row >= 0 && row < n && column >= 0 && column < n) sum += x[row * n + column] * x[j];
  }
  y[blockIdx.y * n + ID] = sum;
}
KERNEL invert(IN x, T* y, int n) {
  T m[N][N];
  UNROLL for (int j = 0; j < N * N; j++) m[j / N][j % N] = x[ID + j * n];
  UNROLL for (int p = 0; p < N; p++) {
    T r = m[p][p] = 1 / m[p][p];
    UNROLL for (int j = 0; j < N * N; j++) if (j / N != p && j % N != p) m[j / N][j % N] -= m[j / N][p] * m[p][j % N] * r;
  }
  UNROLL for (int j = 0; j < N * N; j++) y[ID + j * n] = m[j / N][j % N];
}
template <class T> __device__ __noinline__ T helper(const T* x, T a, int n) {
  for (int i = 0; i < n; i++) a = a * x[i] + x[i + n];
  return a;
}
KERNEL calling(IN x, T* y, int n) {
  T v[N];
  UNROLL for (int j = 0; j < N; j++) v[j] = helper(x, x[ID + j], n);
  if (N == 4 && v[0] < 0) printf("%d\n", n);
  UNROLL for (int j = 0; j < N; j++) y[ID + j * n] = v[j];
}
KERNEL tiles(IN x, T* y, int n) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a[N];
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, T> c[N][N];
  UNROLL for (int j = 0; j < N * N; j++) fill_fragment(c[j / N][j % N], 0);
  for (int k = 0; k < n; k += 16) {
    UNROLL for (int i = 0; i < N; i++) load_matrix_sync(a[i], (const half*)x + (ID / 32 + i) * 16 * n + k, n);
    UNROLL for (int j = 0; j < N; j++) {
      load_matrix_sync(b, (const half*)x + (blockIdx.y + j) * 16 * n + k, n);
      UNROLL for (int i = 0; i < N; i++) mma_sync(c[i][j], a[i], b, c[i][j]);
    }
  }
  UNROLL for (int j = 0; j < N * N; j++) store_matrix_sync(y + ID / 32 * n + j * 16, c[j / N][j % N], n, mem_row_major);
}

#define ONE(name, T, N) template __global__ void name<T, N>(const T*, T*, int);
#define THREE(name, T, U, A, B, C) ONE(name, T, A) ONE(name, U, B) ONE(name, T, C)
THREE(axpy, float, double, 1, 2, 8) THREE(polynomial, float, double, 4, 8, 24)
THREE(transpose, float, double, 4, 8, 16) THREE(stencil, float, double, 1, 2, 6)
THREE(gemm, float, double, 2, 4, 8) THREE(nbody, float, double, 1, 2, 8)
THREE(softmax, float, double, 4, 8, 32) THREE(option_price, float, double, 1, 1, 4)
THREE(waves, float, double, 1, 2, 2) THREE(sparse_rows, float, double, 1, 4, 16)
THREE(sort_network, int, long, 8, 16, 40) THREE(mix, unsigned, unsigned long, 8, 25, 32)
THREE(gather, int, long, 2, 3, 6) THREE(prefix, float, long, 1, 2, 8)
THREE(convolve, float, double, 3, 5, 7) THREE(invert, float, double, 3, 5, 8)
THREE(calling, float, double, 1, 4, 16) THREE(tiles, float, half, 1, 2, 4)
