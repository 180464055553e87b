#include "host/similarity/ngram_overlap.h"

#include <fmt/format.h>

#include "host/runtime/text.h"
#include "host/similarity/ngram_evidence.h"
#include "kernels/atomics.h"

namespace keysieve {
namespace {

constexpr size_t kFilterBytesPerRun = 4;

// Stays in the L2 cache, and has few false positives up to 50,000 short keys.
constexpr size_t kShortKeyFilterBytes = 128 * kKiB;

// Distinguishes the hash of a short key's first words from that of a run.
constexpr uint64_t kPrefixSalt = 0x5bd1e9955bd1e995;

// A Bloom filter with all of a hash's bits in one word. Threads may add side by side.
class NgramPrefilter {
 public:
  explicit NgramPrefilter(size_t bytes)
      : size_(bytes / sizeof(uint64_t) + 1), words_(size_ * sizeof(uint64_t), Pages::Size::huge) {}

  void add(uint64_t hash) { atomic_or(get_word(hash), get_bits(hash)); }
  bool may_contain(uint64_t hash) const { return (~*get_word(hash) & get_bits(hash)) == 0; }
  void prefetch(uint64_t hash) const { __builtin_prefetch(get_word(hash)); }

 private:
  uint64_t* get_word(uint64_t hash) const {
    return words_.data<uint64_t>() + scale_to(hash, size_);
  }
  static uint64_t get_bits(uint64_t hash) {
    uint64_t bits = 0;
    for (int i = 0; i < 4; ++i) bits |= uint64_t{1} << (hash >> 6 * i) % 64;
    return bits;
  }

  size_t size_;
  Pages words_;
};

class NgramMatcher {
 public:
  NgramMatcher(Engine& engine, uint32_t words, const GroupQuery& job)
      : engine_(engine),
        job_(job),
        ngram_words_(words),
        spec_{compute_min_ngram_words(words), random_hash_key()},
        text_chunker_(engine, 1),
        budget_bytes_(std::min(engine.plan().host_bytes / 8, engine.plan().structure_bytes)),
        known_(engine.spill_space(), budget_bytes_),
        candidates_(engine.spill_space(), budget_bytes_),
        is_shared_(engine.spill_space(), budget_bytes_ / 4) {
    engine.reserve_host_memory(2 * budget_bytes_ + budget_bytes_ / 4);
  }

  void run(const OnMatch& on_match) {
    if (on_match) evidence_.emplace(engine_);
    list_known();
    list_candidates();
    mark_shared();
    if (evidence_) evidence_->list_matches(known_, candidates_, record_count_, on_match);
    job_.probe_side->replay_from([&](Batch& batch, size_t keys) { emit(batch, keys); }, 0, false);
  }

 private:
  // Calls visit(stretch, shingles, key in the stretch, packer).
  template <class Callback>
  void for_each_key(Batch& batch, NgramList& list, Callback visit) {
    NgramPacker packer(batch, engine_.backend(), fingerprint_key_, list);
    text_chunker_.for_each(batch.scratch<NgramBuffers>().text_chunk, batch.text_keys,
                           batch.keys->size(), {ngram_words_}, [&](const TextChunk& text_chunk) {
                             const Shingles shingles = text_chunk.keys.shingles(spec_);
                             for (size_t key = 0; key < text_chunk.keys.size(); ++key)
                               visit(text_chunk, shingles, key, packer);
                           });
    packer.flush();
  }

  static std::span<const uint32_t> get_bounds(const Shingles& shingles, size_t first_token,
                                              size_t length) {
    return {shingles.bounds + 2 * first_token, 2 * length};
  }

  // The cheap hash of a run, from the shingles that cover it. `shingles` begins at its first word.
  uint64_t hash_ngram(const uint64_t* shingles, size_t length) const {
    uint64_t hash = 0;
    for (size_t offset = 0; offset + spec_.words < length; offset += spec_.words)
      hash = (hash + shingles[offset]) * kGoldenRatio;
    return hash + shingles[length - std::min<size_t>(length, spec_.words)];
  }

  void list_known() {
    std::atomic<uint64_t> opaque_key_count{0};
    job_.build_side->with_each_chunk([&](Batch& batch, size_t) {
      for_each_key(
          batch, known_,
          [&](const TextChunk& text_chunk, const Shingles& shingles, size_t key,
              NgramPacker& packer) {
            const TokenRange words = shingles.get_tokens(key);
            const size_t length = std::min(words.size(), ngram_words_);
            if (evidence_) {
              const std::span bounds = get_bounds(shingles, words.first, words.size());
              const Bytes text(text_chunk.text + bounds.front(), text_chunk.text + bounds.back());
              packer.set_origin(
                  evidence_->origins(),
                  batch.first_record + batch.get_record_index(text_chunk.first_key_index + key),
                  evidence_->add_text(text) - bounds.front());
            }
            for (size_t at = words.first; at + length <= words.end; ++at)
              packer.add(text_chunk.text, get_bounds(shingles, at, length),
                         hash_ngram(shingles.hashes + at, length));
            if (length < spec_.words) {
              ++opaque_key_count;
            } else if (length < ngram_words_) {
              short_lengths_ |= uint64_t{1} << length;
              short_key_prefixes_.add(shingles.hashes[words.first]);
              packer.add(text_chunk.text, get_bounds(shingles, words.first, length),
                         shingles.hashes[words.first] ^ kPrefixSalt);
            }
          });
    });
    job_.build_side->scan([](Batch&) {});
    if (opaque_key_count == 0) return;
    engine_.notice(fmt::format(
        "warning: {} of B's keys {} fewer than {} words, and so can match only an equal key",
        with_commas(opaque_key_count), opaque_key_count == 1 ? "has" : "have", spec_.words));
  }

  // Calls visit(first_token, length) for each run of the key that passes the filter.
  template <class Callback>
  void prefilter_ngrams(const NgramPrefilter& filter, const Shingles& shingles, TokenRange words,
                        Scratch<uint64_t>& scratch, Callback visit) const {
    constexpr size_t kPrefetchDistance = 16;
    const uint64_t* own_shingles = shingles.hashes + words.first;
    if (words.size() < spec_.words) {
      if (filter.may_contain(*own_shingles)) visit(words.first, words.size());
      return;
    }
    const size_t run_count = words.size() - std::min(words.size(), ngram_words_ - 1);
    uint64_t* hashes = scratch.reserve(run_count);
    for (size_t i = 0; i < run_count; ++i) hashes[i] = hash_ngram(own_shingles + i, ngram_words_);
    for (size_t i = 0; i < run_count; ++i) {
      if (i + kPrefetchDistance < run_count) filter.prefetch(hashes[i + kPrefetchDistance]);
      if (filter.may_contain(hashes[i])) visit(words.first + i, ngram_words_);
    }
    const uint64_t short_lengths = short_lengths_;
    for (size_t i = 0; short_lengths != 0 && i + spec_.words <= words.size(); ++i) {
      if (!short_key_prefixes_.may_contain(own_shingles[i]) ||
          !filter.may_contain(own_shingles[i] ^ kPrefixSalt))
        continue;
      for (uint64_t lengths = short_lengths; lengths != 0; lengths &= lengths - 1) {
        const size_t length = lowest_bit(lengths);
        if (i + length <= words.size() && filter.may_contain(hash_ngram(own_shingles + i, length)))
          visit(words.first + i, length);
      }
    }
  }

  void list_candidates() {
    NgramPrefilter filter(
        std::min<uint64_t>(known_.size() * kFilterBytesPerRun, 4 * budget_bytes_));
    engine_.run_ranges(known_.size(), 8 * kRunsAtOnce, [&](Batch& batch, size_t count) {
      for (const uint64_t hash : known_.tags(batch, count)) filter.add(hash);
    });
    KeySequence& input = *job_.probe_side;
    input.with_each_chunk([&](Batch& batch, size_t) {
      std::vector<uint8_t>& none = batch.scratch<NgramBuffers>().selection_mask;
      none.assign(batch.record_count, kNo);
      is_shared_.write(batch.first_record, none);
      record_count_ += batch.record_count;
      for_each_key(
          batch, candidates_,
          [&](const TextChunk& text_chunk, const Shingles& shingles, size_t key,
              NgramPacker& packer) {
            const uint64_t record =
                batch.first_record + batch.get_record_index(text_chunk.first_key_index + key);
            prefilter_ngrams(
                filter, shingles, shingles.get_tokens(key),
                batch.scratch<NgramBuffers>().run_hashes, [&](size_t first_token, size_t length) {
                  packer.add(text_chunk.text, get_bounds(shingles, first_token, length), record);
                });
          });
    });
    input.scan([&](Batch& batch) { input.record_for_replay(batch, batch.sequence_token); });
  }

  void mark_shared() {
    if (candidates_.size() == 0) return;
    RangeSequence known = known_.keys(engine_);
    RangeSequence candidates = candidates_.keys(engine_);
    std::mutex marking;
    GroupQuery grouping{QueryMode::join, &known, &candidates, Prefer::nothing,
                        ResultKind::is_in_build_side};
    grouping.emit_reads_keys = false;
    grouping.emit = [&](Batch& batch, Results results) {
      const std::span records = candidates_.tags(batch, results.selection_mask.size());
      const std::lock_guard lock(marking);
      for (uint64_t i = 0, last = kNoPosition; i < records.size(); ++i) {
        if (results.selection_mask[i] == kYes && records[i] != std::exchange(last, records[i]))
          is_shared_.write(records[i], results.selection_mask.subspan(i, 1));
      }
    };
    group_by_key(engine_, grouping);
  }

  void emit(Batch& batch, size_t keys) const {
    std::vector<uint8_t>& selection_mask = batch.scratch<NgramBuffers>().selection_mask;
    selection_mask.resize(batch.record_count);
    is_shared_.read(batch.first_record, selection_mask);
    for (size_t key = 0; key < keys; ++key)
      selection_mask[key] = selection_mask[batch.get_record_index(key)];
    job_.emit(batch, {std::span(selection_mask).first(keys), {}});
  }

  Engine& engine_;
  const GroupQuery& job_;
  uint32_t ngram_words_;
  ShingleSpec spec_;                        // of the shortest run
  std::atomic<uint64_t> short_lengths_{0};  // a bit for the word count of each short key of B
  NgramPrefilter short_key_prefixes_{kShortKeyFilterBytes};
  HashKey fingerprint_key_ = random_hash_key();
  TextChunker text_chunker_;
  size_t budget_bytes_;
  std::atomic<uint64_t> record_count_{0};  // of A
  std::optional<NgramEvidence> evidence_;
  NgramList known_;       // each with its cheap hash
  NgramList candidates_;  // each with its record
  SpillArray is_shared_;
};

}  // namespace

void find_ngram_overlaps(Engine& engine, uint32_t words, const GroupQuery& job,
                         const OnMatch& on_match) {
  NgramMatcher(engine, words, job).run(on_match);
}

}  // namespace keysieve
