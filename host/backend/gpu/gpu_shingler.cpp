#include "host/backend/gpu/gpu_shingler.h"

namespace keysieve {

void GpuShingler::find(TextKeys keys, size_t count, size_t text_bytes, ShingleSpec spec) {
  const size_t chunks = count_chunks(text_bytes);
  ChunkBoundaries* boundaries = boundaries_.reserve(chunks);
  uint32_t* counts = token_counts_.reserve(chunks + 1);
  uint32_t* chunk_first_token = chunk_first_token_.reserve(chunks + 1);
  stream_.launch(chunks + 1,
                 FindBoundaries{keys.text, text_bytes, spec.has_symbols, boundaries, counts});
  stream_.exclusive_sum(counts, chunk_first_token, chunks + 1);
  const uint32_t* token_count = download(stream_, host_token_count_, chunk_first_token + chunks, 1);
  stream_.synchronize();

  spec_ = spec;
  keys_ = static_cast<uint32_t>(count);
  token_count_ = *token_count;
  uint32_t* bounds = bounds_.reserve(size_t{2} * token_count_);
  uint32_t* first_token = first_token_.reserve(count + 1);
  uint64_t* token_hashes = token_hashes_.reserve(token_count_);
  uint64_t* shingles = shingles_.reserve(token_count_);
  stream_.launch(std::max(chunks, count + 1), ListTokens{boundaries, chunk_first_token, chunks,
                                                         keys.starts, count, bounds, first_token});
  stream_.launch(token_count_, HashTokens{keys.text, bounds, spec.hash_key, token_hashes});
  stream_.launch(token_count_, HashShingles{token_hashes, token_count_, spec.words, shingles});
  stream_.launch(count, HashShortShingles{first_token, token_hashes, spec.words, shingles});
}

Shingles GpuShingler::download_shingles() {
  return {download(stream_, host_bounds_, bounds_.data(), size_t{2} * token_count_),
          download(stream_, host_first_token_, first_token_.data(), keys_ + 1),
          download(stream_, host_shingles_, shingles_.data(), token_count_)};
}

MinHashes GpuShingler::download_min_hashes() {
  const size_t values = size_t{keys_} * kMinHashes;
  uint32_t* min_hashes = min_hashes_.reserve(values);
  stream_.fill(min_hashes, values * sizeof *min_hashes, 0xff);
  stream_.launch(ComputeMinHashes::count_threads(token_count_),
                 ComputeMinHashes{first_token_.data(), keys_, shingles_.data(), spec_, min_hashes});
  return {download(stream_, host_min_hashes_, min_hashes, values),
          download(stream_, host_first_token_, first_token_.data(), keys_ + 1)};
}

}  // namespace keysieve
