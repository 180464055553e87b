// Collects keys of like length until they fill a vector's lanes.
#pragma once

#include "kernels/keys.h"

namespace keysieve {

template <size_t Lanes>
struct KeyGroup {
  const uint8_t* bytes[Lanes];
  uint64_t sizes[Lanes];
  uint32_t indexes[Lanes];
};

// Calls hash(group) with keys that were added to the same bin.
template <size_t Lanes, size_t Bins, class Hash>
class LengthBins {
 public:
  explicit LengthBins(Hash hash) : hash_(hash) {}

  KS_HD void add(size_t bin, KeySpan key, uint32_t index) {
    place(bin, key, index);
    if (filled_[bin] == kDepth * Lanes) empty(bin);
  }

  // Spare lanes repeat the bin's first key.
  void flush() {
    for (size_t bin = 0; bin < Bins; ++bin) {
      const KeyGroup<Lanes>& group = groups_[bin][0];
      while (filled_[bin] % Lanes != 0)
        place(bin, {group.bytes[0], static_cast<uint32_t>(group.sizes[0])}, group.indexes[0]);
      empty(bin);
    }
  }

 private:
  // Several groups of one length in a row let the processor foresee the hash's branches.
  static constexpr size_t kDepth = 64 / Lanes;

  KS_HD void place(size_t bin, KeySpan key, uint32_t index) {
    const uint32_t at = filled_[bin]++;
    KeyGroup<Lanes>& group = groups_[bin][at / Lanes];
    group.bytes[at % Lanes] = key.bytes;
    group.sizes[at % Lanes] = key.size;
    group.indexes[at % Lanes] = index;
  }

  __attribute__((noinline)) void empty(size_t bin) {
    for (size_t group = 0; group < filled_[bin] / Lanes; ++group) hash_(groups_[bin][group]);
    filled_[bin] = 0;
  }

  Hash hash_;
  uint32_t filled_[Bins] = {};
  KeyGroup<Lanes> groups_[Bins][kDepth];
};

}  // namespace keysieve
