// What per-key code needs in order to compile for scalars, vector lanes and CUDA alike.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Inlining is forced so that this code takes on the instruction set of its caller.
#ifdef __CUDACC__
#define KS_HD __host__ __device__ __forceinline__
#else
#define KS_HD inline __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__)
#define KS_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define KS_UNROLL
#else
#define KS_UNROLL _Pragma("GCC unroll 16")
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "keys and files are little-endian");

namespace keysieve {

template <int Bits>
KS_HD uint32_t rotate_left(uint32_t word) {
  return (word << Bits) | (word >> (32 - Bits));
}

template <int Bits>
KS_HD uint64_t rotate_left(uint64_t word) {
  return (word << Bits) | (word >> (64 - Bits));
}

// Maps a uniform hash to [0, range) by its high bits, keeping order.
KS_HD uint64_t scale_to(uint64_t hash, uint64_t range) {
#ifdef __CUDA_ARCH__
  return __umul64hi(hash, range);
#else
  return static_cast<uint64_t>((static_cast<__uint128_t>(hash) * range) >> 64);
#endif
}

template <class T>
KS_HD T smaller(T a, T b) {
  return b < a ? b : a;
}

// Of no use for a word that is zero.
KS_HD uint32_t lowest_bit(uint64_t word) {
#ifdef __CUDA_ARCH__
  return static_cast<uint32_t>(__ffsll(static_cast<long long>(word)) - 1);
#else
  return static_cast<uint32_t>(std::countr_zero(word));
#endif
}

KS_HD uint32_t count_bits(uint64_t word) {
#ifdef __CUDA_ARCH__
  return static_cast<uint32_t>(__popcll(word));
#else
  return static_cast<uint32_t>(std::popcount(word));
#endif
}

// The index of the last of some rising values that is no more than the limit, as the first is.
KS_HD size_t last_at_most(const uint32_t* values, size_t count, size_t limit) {
  size_t last = 0;
  for (size_t end = count; end - last > 1;) {
    const size_t middle = (last + end) / 2;
    (values[middle] <= limit ? last : end) = middle;
  }
  return last;
}

// Reads `count` bytes, 1 to 8, from any address. A GPU errors on an unaligned load, so this reads
// the one or two aligned words that hold them.
KS_HD uint64_t load_bytes(const uint8_t* bytes, uint32_t count) {
  const auto skew = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(bytes) % 8);
  using Word __attribute__((may_alias)) = uint64_t;
  const auto* words = reinterpret_cast<const Word*>(bytes - skew);
  uint64_t value = words[0] >> (8 * skew);
  if (skew + count > 8) value |= words[1] << (64 - 8 * skew);
  return value & (~uint64_t{0} >> (64 - 8 * count));
}

KS_HD uint64_t load_eight_bytes(const uint8_t* bytes) {
#ifdef __CUDA_ARCH__
  return load_bytes(bytes, 8);
#else
  uint64_t value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return value;
#endif
}

}  // namespace keysieve
