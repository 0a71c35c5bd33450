// Model-written samples for fitting the estimate: CUB and Thrust algorithms. PART picks which ones.
#include <cub/cub.cuh>
#include <cuda_fp16.h>
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/inner_product.h>
#include <thrust/merge.h>
#include <thrust/set_operations.h>
#include <thrust/transform.h>

using namespace cub;
struct Less { template <class T> __device__ bool operator()(T a, T b) const { return a < b; } };
struct Plus { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Positive { template <class T> __device__ bool operator()(T a) const { return a > T(0); } };

template <class K, class V> void run(void* t, size_t s, K* k, K* l, V* v, V* w, int* o, int n) {
#if PART == 0
  DeviceRadixSort::SortPairs(t, s, k, l, v, w, n);
  DeviceMergeSort::SortPairs(t, s, k, v, n, Less());
#elif PART == 1
  DeviceScan::InclusiveSum(t, s, k, l, n);
  DeviceScan::ExclusiveSumByKey(t, s, k, v, w, n);
  DeviceReduce::Sum(t, s, k, l, n);
  DeviceReduce::ArgMax(t, s, v, w, o, n);
  DeviceReduce::ReduceByKey(t, s, k, l, v, w, o, Plus(), n);
  DeviceSelect::If(t, s, k, l, o, n, Positive());
  DeviceSelect::Unique(t, s, v, w, o, n);
#elif PART == 2
  DevicePartition::If(t, s, k, l, o, n, Positive());
  DeviceRunLengthEncode::Encode(t, s, k, l, o, o, n);
  DeviceSegmentedReduce::Sum(t, s, v, w, n, o, o + 1);
  DeviceHistogram::HistogramEven(t, s, k, o, 65, K(0), K(64), n);
  DeviceAdjacentDifference::SubtractLeftCopy(t, s, k, l, n, Plus());
  DeviceSelect::UniqueByKey(t, s, k, v, l, w, o, n);
#elif PART == 3
  thrust::merge(thrust::device, k, k + n, l, l + n, k);
  thrust::set_union(thrust::device, v, v + n, w, w + n, v);
  thrust::lower_bound(thrust::device, k, k + n, l, l + n, o);
  thrust::transform(thrust::device, k, k + n, l, l, Plus());
  thrust::inner_product(thrust::device, v, v + n, w, V(0));
  thrust::minmax_element(thrust::device, k, k + n);
  thrust::count_if(thrust::device, v, v + n, Positive());
#endif
}

template void run(void*, size_t, SAMPLE_KEY*, SAMPLE_KEY*, SAMPLE_VALUE*, SAMPLE_VALUE*, int*, int);
