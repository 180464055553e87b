// Sort and scan. CUB is called directly, because Thrust's algorithms allocate and wait on each
// call.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/cuda/algorithms.h"

namespace keysieve::on_cuda {
namespace {

struct SameKey {
  KS_HD bool operator()(uint32_t a, uint32_t b) const { return a == b; }
};

// A Block as CUB can hold it. CUB aligns its shared memory to 16 bytes, whatever a type asks for.
struct alignas(16) Mask {
  uint32_t words[kBlockWords];
};
static_assert(sizeof(Mask) == sizeof(Block));

struct MaskUnion {
  KS_HD Mask operator()(Mask a, const Mask& b) const {
    KS_UNROLL
    for (uint32_t word = 0; word < kBlockWords; ++word) a.words[word] |= b.words[word];
    return a;
  }
};

}  // namespace

cudaError_t exclusive_sum(void* scratch, size_t& scratch_bytes, const uint32_t* in, uint32_t* out,
                          int count, cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, in, out, count, stream);
}

cudaError_t sort_pairs(void* scratch, size_t& scratch_bytes, const uint32_t* keys,
                       const uint64_t* values, uint32_t* sorted_keys, uint64_t* sorted_values,
                       int count, int key_bits, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys, sorted_keys, values,
                                         sorted_values, count, 0, key_bits, stream);
}

cudaError_t exclusive_union_by_key(void* scratch, size_t& scratch_bytes, const uint32_t* keys,
                                   const Block* masks, Block* out, int count, cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveScanByKey(
      scratch, scratch_bytes, keys, reinterpret_cast<const Mask*>(masks),
      reinterpret_cast<Mask*>(out), MaskUnion{}, Mask{}, count, SameKey{}, stream);
}

}  // namespace keysieve::on_cuda
