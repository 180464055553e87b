// The scalar digest, which every instruction set shares.
#pragma once

#include "kernels/launch/digest_kernels.h"

namespace keysieve {

template <class Hash>
// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes through it
[[gnu::noinline]] void digest_one_key(TextKeys keys, size_t index, uint8_t* digests) {
  DigestKeys<Hash>{keys, reinterpret_cast<uint32_t*>(digests)}(index);
}

}  // namespace keysieve
