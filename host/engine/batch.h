// A run of records, as far as the engine knows them: their keys and their place in the input. Each
// thread of a job reuses one. A format derives its own kind, which also has the records.
#pragma once

#include <vector>

#include "host/backend/backend.h"
#include "host/engine/text_part.h"

namespace keysieve {

class Batch {
 public:
  Batch(Backend& backend, HashKey hash_key)
      : keys(backend.make_batch(hash_key)), input_memory_(backend.input_memory()) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;

  size_t get_record_index(size_t key) const {
    return key_record_indexes.empty() ? key : key_record_indexes[key];
  }
  // Turns a selection flag for each key into one for each record.
  SelectionMask expand_mask_to_records(SelectionMask selection_mask, uint8_t without_key);
  // Drops the records from this one on.
  virtual void truncate_records(size_t count) { record_count = count; }

  // Runs `continuation` once the backend's results have arrived. If they are pending, this thread
  // first starts its next batch. So it must be the last that a callback does, and capture nothing
  // local by reference.
  template <class Continuation>
  void then(Continuation continuation) {
    if (keys->is_pending()) {
      continuation_ = std::move(continuation);
      return;
    }
    sequence_token.pipeline().run_deferred();
    continuation();
  }
  bool is_unfinished() const { return continuation_ || keys->is_pending(); }
  // Waits for the backend, and runs the continuation.
  void finish();
  // After a failure: waits for the backend, and drops the continuation.
  void abandon() noexcept;

  // A stage's own buffers, of a type that only it knows. They last from batch to batch, unless one
  // is unusually large. If the type takes a memory resource, it gets the backend's input memory.
  template <class Buffers>
  Buffers& scratch() {
    std::shared_ptr<void>& held = get_scratch_slot<Buffers>();
    if (!held) {
      if constexpr (std::is_aggregate_v<Buffers> || std::is_default_constructible_v<Buffers>) {
        held = std::make_shared<Buffers>();
      } else {
        held = std::make_shared<Buffers>(input_memory_);
      }
    }
    return *static_cast<Buffers*>(held.get());
  }
  void release_scratch() { scratch_.clear(); }
  template <class Buffers>
  void reset_scratch() {
    get_scratch_slot<Buffers>().reset();
  }

  unsigned thread = 0;
  SequenceToken sequence_token;
  std::unique_ptr<KeyBatch> keys;
  uint64_t first_key_index = 0;  // of the input's
  uint64_t first_record = 0;
  size_t record_count = 0;
  size_t key_count = 0;  // in a scan of records, even if it has not loaded them
  std::vector<uint32_t>
      key_record_indexes;      // each key's record, or empty when every record has a key
  IntegerKeys integer_keys{};  // if the keys that were loaded last are integers
  TextKeys text_keys{};  // if they are token text; one for each of the parts, if there are any
  std::span<const TextPart> text_parts;
  const Score* scores = nullptr;  // for each key, in a job that has them
  // Set if it has more records than the plan allows every thread. The engine then frees the batch,
  // and calls this.
  std::function<void()> release_reservation;

 private:
  static size_t next_scratch_index();
  template <class Buffers>
  std::shared_ptr<void>& get_scratch_slot() {
    static const size_t kIndex = next_scratch_index();
    if (kIndex >= scratch_.size()) scratch_.resize(kIndex + 1);
    return scratch_[kIndex];
  }

  std::pmr::memory_resource* input_memory_;
  std::vector<std::shared_ptr<void>> scratch_;
  Scratch<uint8_t> record_mask_;
  std::function<void()> continuation_;
};

}  // namespace keysieve
