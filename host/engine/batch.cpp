#include "host/engine/batch.h"

namespace keysieve {

SelectionMask Batch::expand_mask_to_records(SelectionMask selection_mask, uint8_t without_key) {
  if (selection_mask.size() == record_count) return selection_mask;
  const SelectionMask all(record_mask_.reserve(record_count), record_count);
  std::fill(all.begin(), all.end(), without_key);
  for (size_t key = 0; key < selection_mask.size(); ++key)
    all[get_record_index(key)] = selection_mask[key];
  return all;
}

void Batch::finish() {
  const std::function<void()> continuation = std::exchange(continuation_, nullptr);
  keys->wait();
  if (continuation) continuation();
}

void Batch::abandon() noexcept {
  continuation_ = nullptr;
  try {
    keys->wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
  }
}

size_t Batch::next_scratch_index() {
  static std::atomic<size_t> next{0};
  return next++;
}

}  // namespace keysieve
