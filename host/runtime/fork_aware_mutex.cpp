#include "host/runtime/fork_aware_mutex.h"

#include <pthread.h>

#include <mutex>

namespace keysieve {
namespace {

std::atomic<uint32_t> fork_generation{1};

}  // namespace

ForkAwareMutex::ForkAwareMutex() {
  static std::once_flag registered;
  std::call_once(registered, [] { pthread_atfork(nullptr, nullptr, [] { ++fork_generation; }); });
}

bool ForkAwareMutex::try_lock() {
  uint32_t unlocked = 0;
  return owner_generation_.compare_exchange_strong(unlocked, fork_generation);
}

bool ForkAwareMutex::lock_unless_orphaned() {
  while (!try_lock()) {
    const uint32_t owner = owner_generation_;
    if (owner != 0 && owner != fork_generation) return false;
    if (owner != 0) owner_generation_.wait(owner);
  }
  return true;
}

void ForkAwareMutex::unlock() {
  owner_generation_ = 0;
  owner_generation_.notify_one();
}

}  // namespace keysieve
