#include "kernels/cuda/algorithms.h"

namespace keysieve::on_cuda {
namespace {

constexpr unsigned kBlockThreads = 256;

template <class Body>
__global__ void __launch_bounds__(kBlockThreads) for_each(size_t threads, Body body) {
  const size_t i = size_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (i < threads) body(i);
}

template <class Body>
cudaError_t launch_body(size_t threads, const Body& body, cudaStream_t stream) {
  const size_t blocks = (threads + kBlockThreads - 1) / kBlockThreads;
  for_each<<<static_cast<unsigned>(blocks), kBlockThreads, 0, stream>>>(threads, body);
  return cudaGetLastError();
}

}  // namespace

cudaError_t load_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, for_each<HashIntegers>);
}

cudaError_t launch(size_t threads, const Kernel& kernel, cudaStream_t stream) {
  if (threads == 0) return cudaSuccess;  // CUDA rejects an empty grid
  return std::visit([&](const auto& body) { return launch_body(threads, body, stream); }, kernel);
}

}  // namespace keysieve::on_cuda
