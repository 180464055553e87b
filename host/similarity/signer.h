// Computes the MinHash values of each key of a batch.
//
// A text over few distinct tokens contains nearly every short shingle, so it gets longer ones. The
// values of a key's parts are then combined by their weights.
#pragma once

#include "host/similarity/text_chunker.h"
#include "keysieve/jobs.h"

namespace keysieve {

class Signer {
 public:
  Signer(Engine& engine, const Near& near);

  // Calls visit(key_index, values) for each key in order, with kMinHashes values.
  void sign(Batch& batch, const std::function<void(size_t, const uint32_t*)>& visit) const;

 private:
  struct Buffers;
  // Texts that follow each other, from `first_text` on.
  using OnMinHashes =
      std::function<void(size_t first_text, size_t text_count, MinHashes min_hashes)>;

  void compute_min_hashes(TextChunkBuffers& buffers, TextKeys texts, size_t count,
                          uint32_t shingle_length, const OnMinHashes& visit) const;
  // Recomputes the values of `buffers.repetitive_texts` with longer shingles, where those are more
  // distinct.
  void lengthen_shingles(TextKeys texts, Buffers& buffers) const;

  ShingleSpec spec_;
  TextChunker text_chunker_;
};

}  // namespace keysieve
