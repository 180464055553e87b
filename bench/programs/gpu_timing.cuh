// What the GPU's benchmarks share: their keys, and how they are timed.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "kernels/fingerprint.h"

#define CHECK(call) keysieve::check(call, #call)

namespace keysieve {

inline constexpr size_t kStructureBytes = size_t{2} << 30;
inline constexpr size_t kMaxKeys = 1'000'000'000;
inline constexpr std::array<size_t, 4> kFilterCalls{size_t{1} << 20, size_t{1} << 26,
                                                    size_t{1} << 28, kMaxKeys};
inline constexpr size_t kSetKeys = size_t{1} << 28;

[[noreturn]] inline void fail(const char* what, const char* why) {
  std::fprintf(stderr, "%s: %s\n", what, why);
  std::exit(1);
}

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) fail(call, cudaGetErrorString(status));
}

// Memory lasts as long as the program.
template <class T>
T* on_device(size_t count) {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, count * sizeof(T)));
  CHECK(cudaMemset(memory, 0, count * sizeof(T)));
  return static_cast<T*>(memory);
}

template <class Body>
__global__ void __launch_bounds__(1024) for_each(size_t threads, Body body) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < threads) body(i);
}

template <class Body>
void launch(size_t threads, unsigned block, const Body& body) {
  for_each<<<static_cast<unsigned>((threads + block - 1) / block), block>>>(threads, body);
  CHECK(cudaGetLastError());
}

using Action = std::function<void()>;

// The median of five runs after a warm-up, in G items a second.
inline double compute_rate(size_t items, const Action& work, const Action& prepare = {}) {
  std::array<double, 6> seconds{};
  for (double& taken : seconds) {
    if (prepare) prepare();
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    work();
    CHECK(cudaDeviceSynchronize());
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin() + 1, seconds.end());
  return static_cast<double>(items) / seconds[3] / 1e9;
}

// Different for each i.
__device__ inline uint64_t random_word(size_t i) { return mix((i + 1) * kGoldenRatio); }

struct MakeIntegers {
  uint64_t* integers;

  __device__ void operator()(size_t i) const { integers[i] = random_word(i); }
};

inline const uint64_t* different_integers() {
  uint64_t* integers = on_device<uint64_t>(kMaxKeys);
  launch(kMaxKeys, 256, MakeIntegers{integers});
  return integers;
}

struct CountOnes {
  const uint8_t* answers;
  unsigned long long* ones;

  __device__ void operator()(size_t i) const {
    if (answers[i] == 1) atomicAdd(ones, 1);
  }
};

inline void require_ones(const uint8_t* answers, size_t count, size_t least, size_t most,
                         const char* what) {
  auto* counter = on_device<unsigned long long>(1);
  launch(count, 256, CountOnes{answers, counter});
  unsigned long long ones = 0;
  CHECK(cudaMemcpy(&ones, counter, sizeof ones, cudaMemcpyDeviceToHost));
  if (ones < least || ones > most) fail(what, "the answers are wrong");
}

}  // namespace keysieve
