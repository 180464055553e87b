// How kernels read a batch's fingerprints.
#pragma once

#include "kernels/fingerprint.h"
#include "kernels/keys.h"

namespace keysieve {

// A batch's fingerprints. Those of integers cost less to work out again than to store.
struct BatchKeys {
  const Fingerprint* hashed;  // null for integers
  IntegerKeys integers;
  HashKey hash_key;

  KS_HD Fingerprint operator[](size_t i) const {
    return hashed != nullptr ? hashed[i] : fingerprint_integer(hash_key, integers[i]);
  }

  BatchKeys from(size_t first) const {
    if (hashed != nullptr) return {hashed + first, integers, hash_key};
    return {nullptr, integers.from(first), hash_key};
  }
};

}  // namespace keysieve
