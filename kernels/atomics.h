// Relaxed, device-wide atomics. An update returns the old value. The host versions serve the
// simulated device; the CPU backend uses none.
#pragma once

#include <type_traits>

#include "kernels/fingerprint.h"

namespace keysieve {

#ifdef __CUDA_ARCH__

KS_HD unsigned long long* as_cuda_word(uint64_t* word) {
  return reinterpret_cast<unsigned long long*>(word);
}
KS_HD uint32_t atomic_or(uint32_t* word, uint32_t bits) { return atomicOr(word, bits); }
KS_HD uint64_t atomic_or(uint64_t* word, uint64_t bits) {
  return atomicOr(as_cuda_word(word), bits);
}
KS_HD uint64_t atomic_add(uint64_t* word, uint64_t n) { return atomicAdd(as_cuda_word(word), n); }
KS_HD uint64_t atomic_max(uint64_t* word, uint64_t n) { return atomicMax(as_cuda_word(word), n); }
KS_HD void atomic_min(uint32_t* word, uint32_t n) { atomicMin(word, n); }
KS_HD uint32_t atomic_add(uint32_t* word, uint32_t n) { return atomicAdd(word, n); }
KS_HD uint64_t atomic_compare_exchange(uint64_t* word, uint64_t expected, uint64_t value) {
  return atomicCAS(as_cuda_word(word), expected, value);
}
KS_HD uint64_t atomic_load(const uint64_t* word) {
  return *static_cast<const volatile uint64_t*>(word);
}
KS_HD void atomic_store(uint8_t* byte, uint8_t value) {
  *static_cast<volatile uint8_t*>(byte) = value;
}

// Adds one to a word that is the same for all of a warp's threads.
KS_HD void count_thread(uint64_t* word) {
  const uint32_t together = __activemask();
  if (threadIdx.x % 32 + 1 == __ffs(together)) atomic_add(word, __popc(together));
}

#else

// NOLINTBEGIN(readability-non-const-parameter): the builtins write through these pointers
template <class Word>
KS_HD Word atomic_or(Word* word, Word bits) {
  return __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}
template <class Word>
KS_HD Word atomic_add(Word* word, std::type_identity_t<Word> n) {
  return __atomic_fetch_add(word, n, __ATOMIC_RELAXED);
}
KS_HD uint64_t atomic_max(uint64_t* word, uint64_t n) {
  uint64_t old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (old < n &&
         !__atomic_compare_exchange_n(word, &old, n, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return old;
}
KS_HD void atomic_min(uint32_t* word, uint32_t n) {
  uint32_t old = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (old > n &&
         !__atomic_compare_exchange_n(word, &old, n, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}
KS_HD uint64_t atomic_compare_exchange(uint64_t* word, uint64_t expected, uint64_t value) {
  __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
KS_HD uint64_t atomic_load(const uint64_t* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
KS_HD void atomic_store(uint8_t* byte, uint8_t value) {
  __atomic_store_n(byte, value, __ATOMIC_RELAXED);
}
KS_HD void count_thread(uint64_t* word) { atomic_add(word, 1); }
// NOLINTEND(readability-non-const-parameter)

#endif

KS_HD uint64_t atomic_fill_if_zero(uint64_t* word, uint64_t value) {
  return atomic_compare_exchange(word, 0, value);
}

// Stores a key, neither half of which is zero, in a slot that has none. Returns zero as the second
// half if it did, and otherwise the key that is there, or at least a first half that differs.
KS_HD Fingerprint atomic_fill_if_zero(Fingerprint* slot, Fingerprint key) {
#if __CUDA_ARCH__ >= 900 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ >= 3)
  return atomicCAS(slot, Fingerprint{0, 0}, key);
#else
  // Two keys may agree in their first half and share that word; the second half decides.
  const uint64_t first = atomic_fill_if_zero(&slot->first, key.first);
  if (first != 0 && first != key.first) return {first, key.second};
  return {key.first, atomic_fill_if_zero(&slot->second, key.second)};
#endif
}

}  // namespace keysieve
