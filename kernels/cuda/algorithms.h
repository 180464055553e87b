// The calls that need nvcc. Those that take `scratch` follow CUB: given a null pointer, they only
// set `scratch_bytes`.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/device.h"

namespace keysieve::on_cuda {

// Fails when the binary has no code for the current device.
cudaError_t load_kernels();

cudaError_t launch(size_t threads, const Kernel& kernel, cudaStream_t stream);

cudaError_t exclusive_sum(void* scratch, size_t& scratch_bytes, const uint32_t* in, uint32_t* out,
                          int count, cudaStream_t stream);

cudaError_t sort_pairs(void* scratch, size_t& scratch_bytes, const uint32_t* keys,
                       const uint64_t* values, uint32_t* sorted_keys, uint64_t* sorted_values,
                       int count, int key_bits, cudaStream_t stream);

cudaError_t exclusive_union_by_key(void* scratch, size_t& scratch_bytes, const uint32_t* keys,
                                   const Block* masks, Block* out, int count, cudaStream_t stream);

cudaError_t group_by_region(BatchKeys keys, int count, uint32_t visit, RegionTiles out,
                            cudaStream_t stream);

}  // namespace keysieve::on_cuda
