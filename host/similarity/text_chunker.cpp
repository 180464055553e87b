#include "host/similarity/text_chunker.h"
#include "host/runtime/stop_scope.h"

#include <fmt/format.h>

namespace keysieve {
namespace {

constexpr size_t kMinBytes = kKiB;
constexpr size_t kCpuBytes = 32 * kKiB;  // whose words stay in the cache
constexpr size_t kGpuBytes = 4 * kMiB;
constexpr size_t kBytesPerKey = 256;
// A token in every byte, the MinHash values of the most keys, and what a job makes of them.
constexpr size_t kMemoryPerByte = 40;

// Returns the start of the `count`th token before `offset`. There must be so many.
size_t skip_tokens_backward(Bytes text, size_t offset, size_t count, bool has_symbols) {
  for (; count > 0; --count) {
    while (!is_word_byte(text[offset - 1]) && !(has_symbols && is_symbol_byte(text[offset - 1])))
      --offset;
    if (!is_word_byte(text[--offset])) continue;
    while (offset > 0 && is_word_byte(text[offset - 1])) --offset;
  }
  return offset;
}

}  // namespace

size_t skip_tokens(Bytes text, size_t offset, size_t count, bool has_symbols) {
  for (; count > 0; --count) {
    while (offset < text.size() && !is_word_byte(text[offset]) &&
           !(has_symbols && is_symbol_byte(text[offset])))
      ++offset;
    if (offset == text.size()) break;
    if (!is_word_byte(text[offset++])) continue;
    while (offset < text.size() && is_word_byte(text[offset])) ++offset;
  }
  return offset;
}

void check_shingle(std::string_view option, std::string_view length_option, uint64_t words,
                   const KeySettings& settings) {
  if (words < 1 || words > kLongestShingle)
    throw UsageError(fmt::format("{} must be from 1 to {} words", length_option, kLongestShingle));
  if (settings.url || settings.type != KeyType::text)
    throw UsageError(
        fmt::format("{} compares words, and cannot be combined with --url or --type", option));
}

TextChunker::TextChunker(Engine& engine, size_t buffer_count) : backend_(engine.backend()) {
  const Plan& plan = engine.plan();
  const size_t requested =
      std::min(engine.device() != nullptr ? kGpuBytes : kCpuBytes,
               engine.tuning().block_bytes != 0 ? plan.limits.block_bytes : SIZE_MAX);
  const size_t share = plan.host_bytes / 4;
  const size_t memory_per_byte = plan.threads * buffer_count * kMemoryPerByte;
  max_bytes_ = std::max(std::min(requested, share / memory_per_byte), kMinBytes);
  engine.reserve_host_memory(std::min(share, max_bytes_ * memory_per_byte));
}

void TextChunker::for_each(TextChunkBuffers& buffers, TextKeys keys, size_t count,
                           const ShingleSpec& spec,
                           const std::function<void(const TextChunk&)>& visit) const {
  if (!buffers.keys) buffers.keys = backend_.make_batch({});
  const size_t max_keys = max_bytes_ / kBytesPerKey;
  uint32_t* starts = buffers.starts.reserve(max_keys + 1);
  starts[0] = 0;
  for (size_t first = 0; first < count;) {
    const uint8_t* text = keys.text + keys.starts[first];
    size_t taken = 0;
    for (; taken < std::min(max_keys, count - first); ++taken) {
      starts[taken + 1] = keys.starts[first + taken + 1] - keys.starts[first];
      if (starts[taken + 1] > max_bytes_) break;
    }
    if (taken > 0) {
      buffers.keys->load_packed({text, starts, false}, taken);
      visit({*buffers.keys, text, first});
      first += taken;
      continue;
    }
    const Bytes key(text, starts[1]);
    for (size_t begin = 0;;) {
      // More words than a shingle has, so that the next part begins later.
      StopScope::throw_if_stopped();
      const size_t end =
          std::max(skip_tokens(key, std::min(begin + max_bytes_, key.size()), 1, spec.has_symbols),
                   skip_tokens(key, begin, spec.words + 1, spec.has_symbols));
      starts[1] = static_cast<uint32_t>(end - begin);
      buffers.keys->load_packed({text + begin, starts, false, 0}, 1);
      visit({*buffers.keys, text + begin, first, begin == 0, end == key.size()});
      if (end == key.size()) break;
      begin = skip_tokens_backward(key, end, spec.words, spec.has_symbols);
    }
    ++first;
  }
}

}  // namespace keysieve
