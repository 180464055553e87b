// A mutex that knows when its owner did not survive a fork.
#pragma once

#include <atomic>
#include <cstdint>

namespace keysieve {

class ForkAwareMutex {
 public:
  ForkAwareMutex();

  bool try_lock();
  // Waits for the lock. Returns false if a thread of an ancestor process held it at the fork.
  bool lock_unless_orphaned();
  void unlock();

 private:
  // 0 when unlocked, and else the fork generation of the owner's process.
  std::atomic<uint32_t> owner_generation_{0};
};

}  // namespace keysieve
