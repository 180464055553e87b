#include "host/similarity/signature.h"
#include "host/simd/signature_bytes.h"

#include <cmath>

namespace keysieve {
namespace {

// How often two texts that are just at the threshold must share a band.
constexpr double kMinChance = 0.98;

double chance_of_sharing(double similarity, size_t values) {
  const size_t bands = kMinHashes / values;
  return 1 - std::pow(1 - std::pow(similarity, values), bands);
}

// Continues `hash` with `size` bytes, as little-endian words of which the last is padded with
// zeros.
uint64_t hash_signature_bytes(uint64_t hash, const uint8_t* bytes, size_t size) {
  for (; size > 8; size -= 8, bytes += 8) hash = mix(hash + load_eight_bytes(bytes));
  return mix(hash + (load_eight_bytes(bytes) & ~uint64_t{0} >> (64 - 8 * size)));
}

}  // namespace

Bands::Bands(double threshold)
    : min_agreements_(static_cast<uint32_t>(std::ceil(threshold * kMinHashes))) {
  const double similarity = double{1} * min_agreements_ / kMinHashes;
  while (values_ < kMinHashes && chance_of_sharing(similarity, values_ + 1) >= kMinChance)
    ++values_;
  count_ = values_ == kMinHashes ? 0 : kMinHashes / values_;
}

void Bands::write_signature(InstructionSet set, const uint32_t* min_hashes,
                            uint8_t* signature) const {
  write_signature_bytes(set, min_hashes, 24, signature);
  if (signature_bytes() > kMinHashes)
    write_signature_bytes(set, min_hashes, 16, signature + kMinHashes);
}

void Bands::write_keys(const uint8_t* signature, uint64_t* keys) const {
  const size_t values = values_;
  const size_t count = count_;
  uint64_t* band_hashes = keys + 1;
  for (size_t band = 0; band < count; ++band) {
    uint64_t hash =
        hash_signature_bytes((band + 1) * kGoldenRatio, signature + band * values, values);
    if (values == kMinValues)
      hash = hash_signature_bytes(hash, signature + kMinHashes + band * values, values);
    band_hashes[band] = hash;
  }
  const auto combine = [&](size_t first, size_t end) {
    uint64_t sum = 0;
    for (size_t band = first; band < end; ++band) sum += band_hashes[band];
    return sum;
  };
  const size_t banded = count * values;
  keys[0] = banded == kMinHashes
                ? mix(combine(0, count))
                : hash_signature_bytes(combine(0, count), signature + banded, kMinHashes - banded);
  for (size_t quarter = 0; quarter < count_quarters(); ++quarter)
    keys[1 + count + quarter] =
        mix(combine(count * quarter / kQuarters, count * (quarter + 1) / kQuarters));
  for (size_t i = 0, end = key_count(); i < end; ++i) keys[i] >>= 64 - kKeyBits;
}

}  // namespace keysieve
