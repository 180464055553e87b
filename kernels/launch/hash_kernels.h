// Kernels that turn keys into fingerprints. A kernel is the body of a loop over thread indexes.
#pragma once

#include "kernels/siphash.h"

namespace keysieve {

// A thread a key.
struct HashIntegers {
  IntegerKeys keys;
  HashKey hash_key;
  Fingerprint* out;

  KS_HD void operator()(size_t i) const { out[i] = fingerprint_integer(hash_key, keys[i]); }
};

// A thread a key. Long keys are only measured here.
struct HashShortKeys {
  TextKeys keys;
  HashKey hash_key;
  Fingerprint* out;
  uint32_t* leaf_counts;  // null if no key is long

  KS_HD void operator()(size_t i) const {
    const KeySpan key = keys[i];
    if (leaf_counts != nullptr) leaf_counts[i] = leaf_count(key.size);
    if (key.size <= kLeafBytes) out[i] = siphash(hash_key, key);
  }
};

// A thread for each leaf that the batch could have.
struct HashLeaves {
  TextKeys keys;
  size_t key_count;
  const uint32_t* first_leaf;  // the exclusive sum of the leaf counts
  HashKey hash_key;
  Fingerprint* leaves;

  KS_HD void operator()(size_t leaf) const {
    const size_t owner = last_at_most(first_leaf, key_count, leaf);
    const KeySpan key = keys[owner];
    const auto within = static_cast<uint32_t>(leaf - first_leaf[owner]);
    if (within < leaf_count(key.size)) {
      leaves[leaf] = siphash(leaf_key(hash_key), get_leaf(key, within));
    }
  }
};

// A thread a key.
struct HashRoots {
  const uint32_t* leaf_counts;
  const uint32_t* first_leaf;
  const Fingerprint* leaves;
  HashKey hash_key;
  Fingerprint* out;

  KS_HD void operator()(size_t i) const {
    if (leaf_counts[i] == 0) return;
    out[i] = siphash(root_key(hash_key), root_message(leaves + first_leaf[i], leaf_counts[i]));
  }
};

}  // namespace keysieve
