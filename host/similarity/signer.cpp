#include "host/similarity/signer.h"

#include "host/similarity/part_combiner.h"

namespace keysieve {
namespace {

// Thresholds on the ratio of distinct shingles to all shingles. Two random texts with a ratio of
// 0.5 have a similarity of 0.66, and with a ratio of 0.8 one of 0.23.
constexpr double kRepetitiveRatio = 0.5;
constexpr double kDistinctRatio = 0.8;

double estimate_distinct_ratio(const uint32_t* values, size_t token_count,
                               uint32_t shingle_length) {
  if (token_count <= shingle_length) return 1;
  return estimate_distinct_shingles(values) / static_cast<double>(token_count - shingle_length + 1);
}

// Samples windows all over the text, since a table may follow an instruction.
bool has_window_of_few_tokens(Bytes text) {
  constexpr size_t kWindowCount = 8;
  constexpr size_t kWindowTokens = 64;
  constexpr size_t kFewTokens = 16;
  for (size_t window = 0; window < kWindowCount; ++window) {
    std::array<std::string_view, kFewTokens + 1> distinct;
    size_t distinct_count = 0;
    size_t offset = skip_tokens(text, text.size() / kWindowCount * window, 1, true);
    for (size_t count = 0; distinct_count <= kFewTokens && offset < text.size(); ++count) {
      if (count == kWindowTokens) return true;
      // With the separators before it.
      const size_t begin = std::exchange(offset, skip_tokens(text, offset, 1, true));
      std::string_view token = to_text(text.subspan(begin, offset - begin));
      while (token.size() > 1 && !is_word_byte(static_cast<uint8_t>(token[0])))
        token.remove_prefix(1);
      if (!std::ranges::contains(std::span(distinct).first(distinct_count), token))
        distinct[distinct_count++] = token;
    }
  }
  return false;
}

Bytes get_text(TextKeys texts, size_t index) {
  return {texts.text + texts.starts[index], texts.text + texts.starts[index + 1]};
}

}  // namespace

struct RepetitiveText {
  size_t index;
  size_t token_count;
  double ratio;           // under the current shingle length
  double required_ratio;  // that makes a shingle length sufficient
  MinHashValues values;
  MinHashValues longest_values;  // under kLongestShingle
};

struct Signer::Buffers {
  TextChunkBuffers text_chunk;
  TextChunkBuffers nested_text_chunk;
  std::vector<RepetitiveText> repetitive_texts;
  ByteBuffer packed_text;
  std::vector<uint32_t> packed_starts;
};

Signer::Signer(Engine& engine, const Near& near)
    : spec_{static_cast<uint32_t>(near.shingle), hash_key_from_seed(near.seed), true},
      text_chunker_(engine, 2) {}

void Signer::compute_min_hashes(TextChunkBuffers& buffers, TextKeys texts, size_t count,
                                uint32_t shingle_length, const OnMinHashes& visit) const {
  const ShingleSpec spec{shingle_length, spec_.hash_key, true};
  MinHashValues long_values;
  std::array<uint32_t, 2> long_first_token{};
  text_chunker_.for_each(buffers, texts, count, spec, [&](const TextChunk& text_chunk) {
    const MinHashes min_hashes = text_chunk.keys.min_hashes(spec);
    if (text_chunk.begins_key && text_chunk.ends_key)
      return visit(text_chunk.first_key_index, text_chunk.keys.size(), min_hashes);
    for (size_t i = 0; i < kMinHashes; ++i)
      long_values[i] =
          std::min(text_chunk.begins_key ? kNoMinimum : long_values[i], min_hashes.values[i]);
    long_first_token[1] = min_hashes.first_token[1] +
                          (text_chunk.begins_key ? 0 : long_first_token[1] - shingle_length);
    if (text_chunk.ends_key)
      visit(text_chunk.first_key_index, 1, {long_values.data(), long_first_token.data()});
  });
}

void Signer::lengthen_shingles(TextKeys texts, Buffers& buffers) const {
  std::vector<RepetitiveText>& repetitive = buffers.repetitive_texts;
  // A single text may be long, and is not copied.
  TextKeys packed{texts.text, texts.starts + repetitive.front().index, false};
  if (repetitive.size() > 1) {
    buffers.packed_text.clear();
    buffers.packed_starts.assign(1, 0);
    for (const RepetitiveText& text : repetitive) {
      buffers.packed_text.append(get_text(texts, text.index));
      buffers.packed_starts.push_back(static_cast<uint32_t>(buffers.packed_text.size()));
    }
    packed = {buffers.packed_text.data(), buffers.packed_starts.data(), false};
  }
  const auto for_each_text = [&](uint32_t length, const auto& visit) {
    compute_min_hashes(
        buffers.nested_text_chunk, packed, repetitive.size(), length,
        [&](size_t first, size_t count, MinHashes min_hashes) {
          for (size_t i = 0; i < count; ++i) {
            const uint32_t* values = min_hashes.values + i * kMinHashes;
            visit(repetitive[first + i], values,
                  estimate_distinct_ratio(values, repetitive[first + i].token_count, length));
          }
        });
  };
  const auto is_unresolved = [](const RepetitiveText& text) {
    return text.ratio < text.required_ratio;
  };

  // A text that repeats long passages gains nothing from the longest shingles, and keeps its own.
  for_each_text(kLongestShingle, [](RepetitiveText& text, const uint32_t* values, double ratio) {
    text.required_ratio = kDistinctRatio * std::min(ratio, 1.0);
    std::copy_n(values, kMinHashes, text.longest_values.begin());
  });
  for (uint32_t length = 2 * spec_.words;
       length < kLongestShingle && std::ranges::any_of(repetitive, is_unresolved); length *= 2) {
    for_each_text(length, [&](RepetitiveText& text, const uint32_t* values, double ratio) {
      if (!is_unresolved(text)) return;
      text.ratio = ratio;
      std::copy_n(values, kMinHashes, text.values.begin());
    });
  }
  for (RepetitiveText& text : repetitive)
    if (is_unresolved(text)) text.values = text.longest_values;
}

void Signer::sign(Batch& batch, const std::function<void(size_t, const uint32_t*)>& visit) const {
  auto& buffers = batch.scratch<Buffers>();
  std::vector<RepetitiveText>& repetitive = buffers.repetitive_texts;
  PartCombiner combiner;
  size_t key_index = 0;
  compute_min_hashes(
      buffers.text_chunk, batch.text_keys, batch.text_parts.size(), spec_.words,
      [&](size_t first, size_t count, MinHashes min_hashes) {
        const auto count_tokens = [&](size_t i) -> size_t {
          return min_hashes.first_token[i + 1] - min_hashes.first_token[i];
        };
        repetitive.clear();
        for (size_t i = 0; i < count && spec_.words < kLongestShingle; ++i) {
          const uint32_t* values = min_hashes.values + i * kMinHashes;
          const double ratio = estimate_distinct_ratio(values, count_tokens(i), spec_.words);
          if (ratio >= kDistinctRatio ||
              (ratio >= kRepetitiveRatio &&
               !has_window_of_few_tokens(get_text(batch.text_keys, first + i))))
            continue;
          repetitive.push_back({first + i, count_tokens(i), ratio});
          std::copy_n(values, kMinHashes, repetitive.back().values.begin());
        }
        if (!repetitive.empty()) lengthen_shingles(batch.text_keys, buffers);

        auto next_repetitive = repetitive.begin();
        for (size_t i = 0; i < count; ++i) {
          const bool is_repetitive =
              next_repetitive != repetitive.end() && next_repetitive->index == first + i;
          const uint32_t* values = is_repetitive ? (next_repetitive++)->values.data()
                                                 : min_hashes.values + i * kMinHashes;
          if (const uint32_t* combined =
                  combiner.add(batch.text_parts[first + i], values, count_tokens(i)))
            visit(key_index++, combined);
        }
      });
}

}  // namespace keysieve
