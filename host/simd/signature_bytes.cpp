#include "host/simd/signature_bytes.h"

#include "kernels/minhash.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/signature_bytes.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

void scramble_to_bytes(const uint32_t* HWY_RESTRICT min_hashes, int shift,
                       uint8_t* HWY_RESTRICT bytes) {
  // The high bits of a minimum are mostly zero, and its low bits depend on few bits of a shingle.
  constexpr uint32_t kMultiplier = 0x9e3779b1;
  for (size_t i = 0; i < kMinHashes; ++i)
    bytes[i] = static_cast<uint8_t>(min_hashes[i] * kMultiplier >> shift);
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

void write_signature_bytes(InstructionSet set, const uint32_t* min_hashes, int shift,
                           uint8_t* bytes) {
  KS_DISPATCH(set, scramble_to_bytes)(min_hashes, shift, bytes);
}

}  // namespace keysieve
#endif
