// Lists of runs of words, as fingerprints.
#pragma once

#include "host/engine/range_sequence.h"
#include "host/io/spill_array.h"
#include "host/similarity/text_chunker.h"

namespace keysieve {

inline constexpr size_t kRunsAtOnce = 512;

// Where a run of B stands: its record, and its bytes in the text that NgramEvidence has stored.
struct NgramOrigin {
  uint64_t record;
  uint64_t offset;
  uint64_t size;
};

struct NgramBuffers {
  TextChunkBuffers text_chunk;
  Scratch<uint64_t> run_hashes;
  std::unique_ptr<KeyBatch> keys;
  ByteBuffer text;
  std::vector<uint32_t> starts;
  std::vector<uint64_t> tags;
  std::vector<NgramOrigin> origins;
  Scratch<Fingerprint> fingerprints;
  std::vector<uint8_t> selection_mask;
};

// Runs' fingerprints, each with a number, in no order.
class NgramList {
 public:
  NgramList(SpillSpace& space, size_t held_bytes)
      : fingerprints_(space, held_bytes / 3 * 2), tags_(space, held_bytes / 3) {}

  uint64_t size() const { return size_; }

  // Returns the index of the first.
  uint64_t add(const Fingerprint* fingerprints, std::span<const uint64_t> tags) {
    const uint64_t first = size_.fetch_add(tags.size());
    fingerprints_.write(first * sizeof(Fingerprint),
                        to_bytes(std::span(fingerprints, tags.size())));
    tags_.write(first * sizeof(uint64_t), to_bytes(tags));
    return first;
  }

  void read_fingerprints(uint64_t first, std::span<Fingerprint> fingerprints) const {
    fingerprints_.read(first * sizeof(Fingerprint), to_mutable_bytes(fingerprints));
  }
  void read_tags(uint64_t first, std::span<uint64_t> tags) const {
    tags_.read(first * sizeof(uint64_t), to_mutable_bytes(tags));
  }

  RangeSequence keys(Engine& engine) const {
    return {engine, size_, 1, [this](Batch& batch, size_t count) {
              const std::span keys(batch.scratch<NgramBuffers>().fingerprints.reserve(count),
                                   count);
              read_fingerprints(batch.first_key_index, keys);
              batch.keys->load_fingerprints(keys);
            }};
  }

  // From the batch's first_key_index on.
  std::span<const uint64_t> tags(Batch& batch, size_t count) const {
    std::vector<uint64_t>& tags = batch.scratch<NgramBuffers>().tags;
    tags.resize(count);
    read_tags(batch.first_key_index, tags);
    return tags;
  }

 private:
  SpillArray fingerprints_;
  SpillArray tags_;
  std::atomic<uint64_t> size_{0};
};

// Spells runs as keys, with a space after each word, and lists their fingerprints.
class NgramPacker {
 public:
  NgramPacker(Batch& batch, Backend& backend, HashKey hash_key, NgramList& list)
      : own_(batch.scratch<NgramBuffers>()), list_(list) {
    if (!own_.keys) own_.keys = backend.make_batch(hash_key);
    clear();
  }

  // Later runs also get an entry in `origins`. Their offsets are `text_offset` plus their first
  // bound.
  void set_origin(SpillArray& origins, uint64_t record, uint64_t text_offset) {
    origins_ = &origins;
    origin_ = {record, text_offset, 0};
  }

  void add(const uint8_t* text, std::span<const uint32_t> bounds, uint64_t tag) {
    if (origins_ != nullptr)
      own_.origins.push_back(
          {origin_.record, origin_.offset + bounds.front(), bounds.back() - bounds.front()});
    uint8_t* out = own_.text.ensure_capacity(bounds.back() - bounds.front() + 1);
    for (size_t i = 0; i < bounds.size(); i += 2) {
      const size_t size = bounds[i + 1] - bounds[i];
      size <= 16 ? std::memcpy(out, text + bounds[i], 16)
                 : std::memcpy(out, text + bounds[i], size);
      out += size;
      *out++ = ' ';
    }
    own_.text.set_end(out);
    own_.starts.push_back(static_cast<uint32_t>(own_.text.size()));
    own_.tags.push_back(tag);
    if (own_.tags.size() == kRunsAtOnce || own_.text.size() >= kPackedBytes) flush();
  }

  void flush() {
    if (own_.tags.empty()) return;
    own_.keys->load_packed({own_.text.data(), own_.starts.data(), false}, own_.tags.size());
    const uint64_t first = list_.add(own_.keys->fingerprints(), own_.tags);
    if (origins_ != nullptr)
      origins_->write(first * sizeof(NgramOrigin), to_bytes(std::span(own_.origins)));
    clear();
  }

 private:
  static constexpr size_t kPackedBytes = 64 * kKiB;

  void clear() {
    own_.origins.clear();
    own_.text.clear();
    own_.starts.assign(1, 0);
    own_.tags.clear();
  }

  NgramBuffers& own_;
  NgramList& list_;
  SpillArray* origins_ = nullptr;
  NgramOrigin origin_{};
};

}  // namespace keysieve
