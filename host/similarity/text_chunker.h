// Hands a batch's text to the backend in text chunks, so that the memory for words has a limit.
#pragma once

#include "host/engine/engine.h"

namespace keysieve {

// Throws UsageError unless a job can compare words so. It is asked for by `option`.
void check_shingle(std::string_view option, std::string_view length_option, uint64_t words,
                   const KeySettings& settings);

// For an input whose keys become token text.
inline InputCosts add_token_text_costs(InputCosts costs) {
  if (costs.copies > 0) costs.copies = std::max<size_t>(costs.copies, 8);
  return costs;
}

// Several whole keys, or a part of a long one. Parts overlap, so each shingle is whole in one.
struct TextChunk {
  KeyBatch& keys;  // loaded
  const uint8_t* text;
  size_t first_key_index;  // of the batch's
  bool begins_key = true;
  bool ends_key = true;
};

// One thread's. A nested call of TextChunker::for_each() needs its own.
struct TextChunkBuffers {
  std::unique_ptr<KeyBatch> keys;
  Scratch<uint32_t> starts;
};

// Returns the end of the `count`th token after `offset`, or the size of the text.
size_t skip_tokens(Bytes text, size_t offset, size_t count, bool has_symbols);

class TextChunker {
 public:
  // Sets aside the memory of `buffer_count` TextChunkBuffers for each thread.
  TextChunker(Engine& engine, size_t buffer_count);

  // On any thread. The keys end in separators. The parts of a long key overlap by `spec.words`
  // tokens.
  void for_each(TextChunkBuffers& buffers, TextKeys keys, size_t count, const ShingleSpec& spec,
                const std::function<void(const TextChunk&)>& visit) const;

 private:
  Backend& backend_;
  size_t max_bytes_;
};

}  // namespace keysieve
