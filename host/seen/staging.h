// Holds a job's new keys until they are merged into a run. Each thread fills a memtable of its own
// with no lock held. Once most memtables are full, another thread merges those meanwhile.
#pragma once

#include <deque>
#include <optional>

#include "host/runtime/serial_section.h"
#include "host/runtime/thread_pool.h"
#include "host/seen/staged_keys.h"

namespace keysieve {

using Memtables = std::span<StagedKeys* const>;

class Staging {
 public:
  // Calls of `merge` never overlap.
  Staging(size_t bytes, unsigned threads, std::function<void(Memtables)> merge);

  // On any thread. This and finish() throw if a merge has.
  void add(std::span<const Fingerprint> keys);
  // Waits for the merges, and returns the keys that are left.
  Memtables finish();

 private:
  using Lock = std::unique_lock<AnnotatedMutex>;

  bool wants_merge() const { return !failure_ && 4 * full_.size() >= 3 * memtables_.size(); }
  void start_merging(Lock& lock);
  void merge_full_memtables();

  std::function<void(Memtables)> merge_;
  std::deque<StagedKeys> memtables_;

  AnnotatedMutex mutex_;
  std::condition_variable_any freed_;
  std::vector<StagedKeys*> free_;  // the fullest last
  std::vector<StagedKeys*> full_;
  std::vector<StagedKeys*> merging_;
  std::exception_ptr failure_;
  bool has_merger_ = false;
  std::optional<TaskGroup> merger_;
};

}  // namespace keysieve
