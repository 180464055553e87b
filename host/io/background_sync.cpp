#include "host/io/background_sync.h"

#include <system_error>

#include "host/runtime/memory.h"

namespace keysieve {
namespace {

constexpr size_t kBytesWorthASync = 8 * kMiB;

}  // namespace

void BackgroundSync::note_written(size_t bytes) {
  const std::lock_guard lock(mutex_);
  unsynced_bytes_ += bytes;
  if (stopped_ || unsynced_bytes_ < kBytesWorthASync) return;
  try {
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  } catch (const std::system_error&) {
    stopped_ = true;  // the container allows no more threads, so the last sync does it all
  }
  changed_.notify_one();
}

int BackgroundSync::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return error_;
}

void BackgroundSync::run() {
  while (error_ == 0) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopped_ || unsynced_bytes_ >= kBytesWorthASync; });
      if (stopped_) return;
      unsynced_bytes_ = 0;
    }
    error_ = sync_();
  }
}

}  // namespace keysieve
