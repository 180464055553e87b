// Syncs a file while it is being written, so that the disk works beside the job and not after it.
// sync_file_range would not do: it leaves the bytes in the disk's cache, which on a virtual
// machine can hold all of them.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace keysieve {

class BackgroundSync {
 public:
  // `sync` returns an error code, or zero.
  explicit BackgroundSync(std::function<int()> sync) : sync_(std::move(sync)) {}
  BackgroundSync(const BackgroundSync&) = delete;
  BackgroundSync& operator=(const BackgroundSync&) = delete;
  ~BackgroundSync() { stop(); }

  // On any thread. A small file never starts the syncing thread.
  void note_written(size_t bytes);
  // Returns the code of a sync that failed. The system reports a lost write only once, so a later
  // sync would succeed.
  int stop();

 private:
  void run();

  std::function<int()> sync_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t unsynced_bytes_ = 0;
  bool stopped_ = false;
  int error_ = 0;
  std::thread thread_;
};

}  // namespace keysieve
