#include "host/seen/staging.h"

#include <algorithm>

namespace keysieve {
namespace {

// Each memtable has a part-filled block for each part of the keys, which takes up to an eighth of
// this.
constexpr size_t kMinMemtableBytes = 16 * kMiB;

}  // namespace

Staging::Staging(size_t bytes, unsigned threads, std::function<void(Memtables)> merge)
    : merge_(std::move(merge)) {
  const size_t count = std::clamp<size_t>(bytes / kMinMemtableBytes, 1, size_t{4} * threads);
  const size_t key_bytes = bytes / 8 * 7;
  for (size_t i = 0; i < count; ++i)
    free_.push_back(&memtables_.emplace_back(key_bytes / count, key_bytes));
  full_.reserve(count);
  merging_.reserve(count);
}

void Staging::add(std::span<const Fingerprint> keys) {
  for (Lock lock(mutex_); !keys.empty();) {
    freed_.wait(lock, [&] { return failure_ || !free_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
    StagedKeys* memtable = free_.back();
    free_.pop_back();
    lock.unlock();
    try {
      keys = memtable->add(keys);
      lock.lock();
      (keys.empty() ? free_ : full_).push_back(memtable);
      freed_.notify_one();
      if (wants_merge() && !has_merger_) start_merging(lock);
    } catch (...) {
      if (!lock) lock.lock();
      failure_ = std::current_exception();
      freed_.notify_all();
      throw;
    }
  }
}

void Staging::start_merging(Lock& lock) {
  has_merger_ = true;
  if (merger_.emplace(1, [this](unsigned) { merge_full_memtables(); }).count() > 0) return;
  lock.unlock();
  merge_full_memtables();
  lock.lock();
}

void Staging::merge_full_memtables() {
  Lock lock(mutex_);
  while (wants_merge()) {
    merging_.swap(full_);
    lock.unlock();
    std::exception_ptr failure;
    try {
      merge_(merging_);
    } catch (...) {
      failure = std::current_exception();
    }
    for (StagedKeys* memtable : merging_) memtable->clear();
    lock.lock();
    if (failure) failure_ = failure;
    free_.insert(free_.begin(), merging_.begin(), merging_.end());
    merging_.clear();
    freed_.notify_all();
  }
  has_merger_ = false;
}

Memtables Staging::finish() {
  merger_.reset();
  if (failure_) std::rethrow_exception(failure_);
  full_.insert(full_.end(), free_.begin(), free_.end());
  free_.clear();
  return full_;
}

}  // namespace keysieve
