// Writes gzip, zstd, xz and bzip2.
#pragma once

#include <memory>

#include "host/io/file_names.h"
#include "host/runtime/bytes.h"

namespace keysieve {

// Output is cut into frames of this size, so that threads share the work and yet the bytes don't
// depend on how many there are.
inline constexpr size_t kFrameBytes = kMiB;
inline constexpr size_t kCompressorBytes = 5 * kMiB;

class Compressor {
 public:
  Compressor();
  ~Compressor();

  // Appends one gzip member, zstd frame, or xz or bzip2 stream.
  void compress(Compression compression, Bytes frame, ByteBuffer& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keysieve
