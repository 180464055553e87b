// Takes a program's batch of keys to a backend, in chunks, and the results back.
#pragma once

#include "host/engine/engine.h"
#include "host/records/scan_options.h"
#include "host/runtime/fork_aware_mutex.h"
#include "keysieve/keys.h"

namespace keysieve {

class KeyFeeder {
 public:
  struct Task {
    size_t result_bytes;  // for each key
    bool updates = false;
    size_t max_device_keys = SIZE_MAX;  // in one chunk
    // Returns the chunk's results, which are ignored if they are in device memory.
    std::function<const uint8_t*(Batch&)> work;
    // Before each pass, given the keys that remain or else UINT64_MAX: how many it may take.
    std::function<uint64_t(uint64_t)> ensure_space{};

    // The rest is for Rows.
    uint8_t without_key = 0;
    bool outlives_bad_rows = false;
    std::function<void(Batch&, size_t)> on_keys{};
  };

  KeyFeeder(Resources resources, const MemoryRequirements& requirements,
            const KeySettings& settings);

  Engine& engine() { return engine_; }
  const Resources& resources() const { return resources_; }
  const KeySettings& settings() const { return scan_options_.input.settings; }
  // Those in which whole rows are compared.
  std::shared_ptr<ColumnOrders>& column_orders() { return scan_options_.column_orders; }

  // Waits for other threads' calls, and throws if an update has failed.
  std::unique_lock<ForkAwareMutex> lock();
  // The rest need that lock. A chunk's first_key_index rises through all updates.
  void feed(const Keys& keys, std::span<uint8_t> results, const Task& task);
  std::vector<uint8_t> feed(const AnyKeys& any, const Task& task);
  // For a change whose failure leaves the owner unusable.
  template <class Change>
  void guarded(Change change) {
    broken_ = true;
    change();
    broken_ = false;
  }
  bool is_broken() const { return broken_; }
  uint64_t keys_added() const { return keys_added_; }
  void count_as_added(uint64_t keys) { keys_added_ += keys; }

 private:
  void check(const Keys& keys, std::span<uint8_t> results, size_t result_bytes) const;
  void check_device_memory(const Keys& keys, std::span<uint8_t> results, size_t result_bytes) const;
  void feed_range(const Keys& keys, size_t begin, size_t end, std::span<uint8_t> results,
                  const Task& task);
  std::vector<uint8_t> feed_rows(const Rows& rows, const Task& task);
  void load_from_host(const Keys& keys, size_t first, size_t count, Batch& batch) const;

  Resources resources_;
  Engine engine_;
  ScanOptions scan_options_;
  std::unique_ptr<KeyBatch> checker_;  // for offsets in device memory
  ForkAwareMutex mutex_;
  uint64_t keys_added_ = 0;
  bool broken_ = false;
};

}  // namespace keysieve
