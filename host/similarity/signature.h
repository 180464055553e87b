// What is kept of a text's MinHash values, and the bands by which similar texts find each other.
// Saved indexes depend on all of it; see docs/formats.md.
#pragma once

#include <array>

#include "host/simd/instruction_set.h"
#include "kernels/minhash.h"

namespace keysieve {

// A signature has a byte of each MinHash value. If bands are short, a second byte of each follows,
// which only the band keys use.
inline constexpr size_t kMaxSignatureBytes = size_t{2} * kMinHashes;

inline uint32_t count_agreements(const uint8_t* signature, const uint8_t* other) {
  uint8_t count = 0;
  for (size_t i = 0; i < kMinHashes; ++i) count += signature[i] == other[i] ? 1 : 0;
  return count;
}

// A signature has a key for each band of neighbouring values, and one for each quarter of the
// bands. Among many texts of one template, every short band's bucket is full, and only the quarters
// still lead a close copy to its original. Key 0 is that of the whole signature.
class Bands {
 public:
  // With fewer values, the bands of unrelated texts would be equal by chance.
  static constexpr size_t kMinValues = 4;
  static constexpr size_t kQuarters = 4;
  static constexpr size_t kMaxKeys = 1 + kMinHashes / kMinValues + kQuarters;
  static constexpr int kKeyBits = 48;

  explicit Bands(double threshold);

  uint32_t min_agreements() const { return min_agreements_; }
  size_t values_per_band() const { return values_; }
  size_t key_count() const { return 1 + count_ + count_quarters(); }
  size_t signature_bytes() const { return values_ == kMinValues ? kMaxSignatureBytes : kMinHashes; }

  void write_signature(InstructionSet set, const uint32_t* min_hashes, uint8_t* signature) const;
  // Eight bytes after the signature must be readable.
  void write_keys(const uint8_t* signature, uint64_t* keys) const;

 private:
  size_t count_quarters() const { return count_ >= 2 * kQuarters ? kQuarters : 0; }

  uint32_t min_agreements_;
  size_t values_ = kMinValues;
  size_t count_;
};

}  // namespace keysieve
