// The shingles of a batch's keys on the GPU, and their MinHash values.
#pragma once

#include "host/backend/gpu/device_array.h"
#include "host/runtime/memory.h"
#include "kernels/minhash.h"

namespace keysieve {

// Each call adds work to the stream. What the last two return arrives when that has finished.
class GpuShingler {
 public:
  GpuShingler(Stream& stream, std::pmr::memory_resource* pinned)
      : stream_(stream), pinned_(pinned) {}

  // The keys are in device memory. It waits once, to learn the number of tokens.
  void find(TextKeys keys, size_t count, size_t text_bytes, ShingleSpec spec);
  Shingles download_shingles();
  MinHashes download_min_hashes();

 private:
  Stream& stream_;
  std::pmr::memory_resource* pinned_;
  ShingleSpec spec_{};
  uint32_t keys_ = 0;
  uint32_t token_count_ = 0;

  DeviceScratch<ChunkBoundaries> boundaries_{stream_};
  DeviceScratch<uint32_t> token_counts_{stream_};
  DeviceScratch<uint32_t> chunk_first_token_{stream_};
  DeviceScratch<uint32_t> bounds_{stream_};
  DeviceScratch<uint32_t> first_token_{stream_};
  DeviceScratch<uint64_t> token_hashes_{stream_};
  DeviceScratch<uint64_t> shingles_{stream_};
  DeviceScratch<uint32_t> min_hashes_{stream_};
  Scratch<uint32_t> host_token_count_{pinned_};
  Scratch<uint32_t> host_bounds_{pinned_};
  Scratch<uint32_t> host_first_token_{pinned_};
  Scratch<uint64_t> host_shingles_{pinned_};
  Scratch<uint32_t> host_min_hashes_{pinned_};
};

}  // namespace keysieve
