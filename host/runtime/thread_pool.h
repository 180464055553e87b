// The process's threads. They outlast a pass or a library call, and end after a second of rest.
#pragma once

#include <condition_variable>
#include <functional>

namespace keysieve {

// Those that this process may run on.
unsigned processors();

// Runs task(0) to task(wanted - 1), each on a thread of its own, and ends when all have. Fewer
// start if the container allows no more. The task must not throw.
class TaskGroup {
 public:
  TaskGroup(unsigned requested, std::function<void(unsigned)> task);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  unsigned count() const { return started_; }

 private:
  friend class ThreadPool;

  std::function<void(unsigned)> task_;
  unsigned started_ = 0;
  unsigned finished_ = 0;
  std::condition_variable all_finished_;
};

}  // namespace keysieve
