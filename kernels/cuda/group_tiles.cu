// The one kernel whose threads work together: a block groups a tile's hashes by region.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/algorithms.h"

namespace keysieve::on_cuda {
namespace {

constexpr uint32_t kThreads = 1U << kMaxRegionBits;  // so that a thread can count for a region
constexpr uint32_t kKeysPerThread = kTileKeys / kThreads;

// The multiprocessor must hold two blocks, so that one loads while the other stores.
__global__ void __launch_bounds__(kThreads, 2)
    group_tile(BatchKeys keys, uint32_t count, uint32_t visit, RegionTiles out) {
  using Scan = cub::BlockScan<uint32_t, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ uint64_t tile[kTileKeys];
  __shared__ uint32_t cursors[kThreads];
  __shared__ Scan::TempStorage scan;

  const uint32_t first = blockIdx.x * kTileKeys;
  const uint32_t size = smaller(count - first, kTileKeys);
  cursors[threadIdx.x] = 0;
  uint64_t hashes[kKeysPerThread];
  const auto load = [&](auto get_word) {
    KS_UNROLL
    for (uint32_t n = 0; n < kKeysPerThread; ++n)
      hashes[n] = get_word(first + smaller(n * kThreads + threadIdx.x, size - 1));
  };
  // With no branch or hash between them, a thread's loads are all in flight at once.
  if (keys.hashed == nullptr && keys.integers.width == 8) {
    load([&](uint32_t i) { return static_cast<const uint64_t*>(keys.integers.values)[i]; });
    KS_UNROLL
    for (uint64_t& word : hashes)
      word = compute_probe_hash(fingerprint_integer(keys.hash_key, word), visit);
  } else {
    load([&](uint32_t i) { return compute_probe_hash(keys[i], visit); });
  }
  __syncthreads();

  KS_UNROLL
  for (uint32_t n = 0; n < kKeysPerThread; ++n) {
    if (n * kThreads + threadIdx.x < size) atomicAdd(&cursors[out.get_region(hashes[n])], 1);
  }
  __syncthreads();

  uint32_t start = 0;
  Scan(scan).ExclusiveSum(cursors[threadIdx.x], start);
  cursors[threadIdx.x] = start;
  if (threadIdx.x < out.regions()) out.starts[threadIdx.x * out.tiles + blockIdx.x] = start;
  if (threadIdx.x == 0) out.starts[out.groups() + blockIdx.x] = size;
  __syncthreads();

  KS_UNROLL
  for (uint32_t n = 0; n < kKeysPerThread; ++n) {
    const uint32_t key = n * kThreads + threadIdx.x;
    if (key >= size) continue;
    const uint32_t place = atomicAdd(&cursors[out.get_region(hashes[n])], 1);
    tile[place] = hashes[n];
    if (out.places != nullptr) out.places[first + key] = place;
  }
  __syncthreads();

  for (uint32_t at = threadIdx.x; at < size; at += kThreads) out.hashes[first + at] = tile[at];
}

}  // namespace

cudaError_t group_by_region(BatchKeys keys, int count, uint32_t visit, RegionTiles out,
                            cudaStream_t stream) {
  group_tile<<<out.tiles, kThreads, 0, stream>>>(keys, count, visit, out);
  return cudaGetLastError();
}

}  // namespace keysieve::on_cuda
