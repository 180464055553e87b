#include "host/runtime/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

namespace keysieve {

class ThreadPool {
 public:
  // It is never destroyed, since its threads may be resting when the process ends.
  static ThreadPool& instance() {
    static ThreadPool* pool = [] {
      // The child of a fork has none of the threads.
      pthread_atfork(nullptr, nullptr, [] { new (pool) ThreadPool; });
      return new ThreadPool;
    }();
    return *pool;
  }

  bool start(TaskGroup& team) {
    const std::lock_guard lock(mutex_);
    if (resting_.empty() && !add_thread()) return false;
    const auto pool_worker = resting_.begin();
    working_.splice(working_.begin(), resting_, pool_worker);
    pool_worker->team = &team;
    pool_worker->index = team.started_++;
    pool_worker->called.notify_one();
    return true;
  }

  void await(TaskGroup& team) {
    std::unique_lock lock(mutex_);
    team.all_finished_.wait(lock, [&] { return team.finished_ == team.started_; });
  }

 private:
  struct PoolWorker {
    std::condition_variable called;
    TaskGroup* team = nullptr;
    unsigned index = 0;
  };
  using PoolWorkers = std::list<PoolWorker>;

  bool add_thread() {
    try {
      resting_.emplace_front();
      std::thread([this, pool_worker = resting_.begin()] { serve(pool_worker); }).detach();
      return true;
    } catch (const std::exception&) {
      resting_.clear();
      return false;
    }
  }

  void serve(PoolWorkers::iterator pool_worker) {
    std::unique_lock lock(mutex_);
    while (pool_worker->called.wait_for(lock, std::chrono::seconds(1),
                                        [&] { return pool_worker->team; })) {
      TaskGroup& team = *pool_worker->team;
      lock.unlock();
      team.task_(pool_worker->index);
      lock.lock();
      pool_worker->team = nullptr;
      resting_.splice(resting_.begin(), working_, pool_worker);
      if (++team.finished_ == team.started_) team.all_finished_.notify_one();
    }
    resting_.erase(pool_worker);
  }

  std::mutex mutex_;
  PoolWorkers resting_;
  PoolWorkers working_;
};

unsigned processors() {
  static const unsigned count = std::max(std::thread::hardware_concurrency(), 1U);
  return count;
}

TaskGroup::TaskGroup(unsigned requested, std::function<void(unsigned)> task)
    : task_(std::move(task)) {
  for (unsigned i = 0; i < requested && ThreadPool::instance().start(*this); ++i) {
  }
}

TaskGroup::~TaskGroup() {
  if (started_ > 0) ThreadPool::instance().await(*this);
}

}  // namespace keysieve
