// The digests that keysieve computes.
#pragma once

#include <cstddef>

namespace keysieve {

enum class Digest { md5, sha1, sha256 };

constexpr size_t digest_bytes(Digest digest) {
  if (digest == Digest::md5) return 16;
  return digest == Digest::sha1 ? 20 : 32;
}

}  // namespace keysieve
