#include "host/runtime/pipeline.h"

#include <bit>
#include <chrono>
#include <thread>
#include <utility>

#include "host/runtime/stop_scope.h"
#include "host/runtime/thread_pool.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

// An ordered section usually comes sooner than a sleeping thread could be woken.
constexpr std::chrono::microseconds kSpinTime{300};

struct Abandoned : std::exception {};

// A thread's deferred task, in one pass. A step may run a pass of another pipeline.
struct DeferredTask {
  const Pipeline* pipeline;
  uint64_t number = 0;
  std::function<void()> task{};
};
thread_local DeferredTask* deferred_task = nullptr;

}  // namespace

struct Pipeline::SharedWork {
  const std::function<void(size_t)>& task;
  size_t count;
  std::atomic<size_t> next{0};
  unsigned task_group = 0;

  std::once_flag failed{};
  std::exception_ptr failure{};

  void drain(size_t max_tasks = SIZE_MAX) {
    try {
      for (size_t i = 0; max_tasks-- > 0 && (i = next++) < count;) task(i);
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  }
};

void SequenceToken::await(const OrderedSection& ordered_section) const {
  if (number_ == first_ || ordered_section.next_.load() == number_) return;
  wait_until([&] { return ordered_section.next_.load() == number_; });
}

void SequenceToken::leave_section(OrderedSection& ordered_section) const {
  ordered_section.next_.store(number_ + 1);
  pipeline_->wake(pipeline_->get_wait_slot(number_ + 1));
}

void SequenceToken::wait_until(const std::function<bool()>& ready) const {
  pipeline_->wait_until(*this, ready);
}

void SequenceToken::wake() const { pipeline_->wake(pipeline_->get_wait_slot(number_)); }

bool SequenceToken::is_cancelled() const { return pipeline_->failed_number_.load() < number_; }

void Pipeline::run(unsigned threads, const Step& step) {
  first_number_ = next_number_;
  failed_number_ = UINT64_MAX;
  spins_ = threads <= processors();
  if (wait_slots_.size() < threads) wait_slots_ = std::vector<WaitSlot>(std::bit_ceil(2 * threads));
  {
    const std::stop_callback abandon_all(stop_,
                                         [&] { fail(0, std::make_exception_ptr(Stopped())); });
    const TaskGroup others(threads - 1, [&](unsigned other) { work(other + 1, step); });
    work(0, step);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Pipeline::run_each(unsigned threads, uint64_t count, const Task& task) {
  if (count == 0) return;
  AnnotatedMutex mutex;
  run(static_cast<unsigned>(std::min<uint64_t>(threads, count)),
      [&](unsigned thread, SequenceToken& sequence_token) {
        if (!acquire_sequence_token(mutex, sequence_token,
                                    [&] { return next_number_ - first_number_ < count; }))
          return false;
        task(thread, sequence_token);
        return true;
      });
}

void Pipeline::work(unsigned thread, const Step& step) {
  const StopScope stop_scope(stop_);
  DeferredTask deferred{this};
  DeferredTask* const enclosing = std::exchange(deferred_task, &deferred);
  SequenceToken sequence_token;
  try {
    // With so many batches in line, another would only add to the memory that has left the cache.
    // So its thread leaves the pass, which happens only where threads outnumber processors. The
    // sleeping threads go on with the pass, so a thread may leave only when it has no deferred
    // task.
    while (failed_number_ == UINT64_MAX &&
           (asleep_ < processors() ? step(thread, sequence_token) : run_deferred())) {
    }
  } catch (...) {
    fail(sequence_token.number_, std::current_exception());
  }
  run_deferred();
  deferred_task = enclosing;
}

void Pipeline::defer(const SequenceToken& sequence_token, std::function<void()> task) {
  run_deferred();
  *deferred_task = {this, sequence_token.number_, std::move(task)};
}

bool Pipeline::run_deferred() {
  if (deferred_task == nullptr || deferred_task->pipeline != this || !deferred_task->task)
    return false;
  const uint64_t number = deferred_task->number;
  try {
    std::exchange(deferred_task->task, nullptr)();
  } catch (...) {
    fail(number, std::current_exception());
  }
  return true;
}

void Pipeline::fail(uint64_t number, std::exception_ptr failure) {
  {
    const std::lock_guard lock(mutex_);
    if (number >= failed_number_) return;
    failed_number_ = number;
    failure_ = std::move(failure);
  }
  wake_all();
}

bool Pipeline::wake(WaitSlot& wait_slot) {
  if (wait_slot.sleepers.load() == 0) return false;
  // A thread that has counted itself is asleep once it has let go of the mutex.
  wait_slot.mutex.lock();
  wait_slot.mutex.unlock();
  wait_slot.woken.notify_all();
  return true;
}

void Pipeline::wake_all() {
  for (WaitSlot& wait_slot : wait_slots_) wake(wait_slot);
}

void Pipeline::wait_until(const SequenceToken& sequence_token, const std::function<bool()>& ready) {
  auto sleep_at = std::chrono::steady_clock::now() + kSpinTime;
  while (!ready()) {
    if (sequence_token.is_cancelled()) throw Abandoned();
    if (run_shared_task()) {
      sleep_at = std::chrono::steady_clock::now() + kSpinTime;
    } else if (spins_ && std::chrono::steady_clock::now() < sleep_at) {
      std::this_thread::yield();
    } else if (!run_deferred()) {  // what this thread waits for may depend on that task
      WaitSlot& wait_slot = get_wait_slot(sequence_token.number_);
      std::unique_lock lock(wait_slot.mutex);
      ++wait_slot.sleepers;
      ++asleep_;
      wait_slot.woken.wait(
          lock, [&] { return ready() || sequence_token.is_cancelled() || shared_ != nullptr; });
      --asleep_;
      --wait_slot.sleepers;
    }
  }
}

void Pipeline::parallel_for(size_t count, const std::function<void(size_t)>& task) {
  SharedWork work{task, count};
  SharedWork* none = nullptr;
  const bool offered = count > 1 && shared_.compare_exchange_strong(none, &work);
  size_t requested = offered ? std::min<size_t>(count, processors()) - 1 : 0;
  for (auto wait_slot = wait_slots_.begin(); requested > 0 && wait_slot != wait_slots_.end();
       ++wait_slot)
    requested -= wake(*wait_slot) ? 1 : 0;
  work.drain(offered ? 1 : SIZE_MAX);
  if (offered) {
    const ShareableScope shareable_scope;
    work.drain();
    std::unique_lock lock(mutex_);
    if (shared_ == &work) shared_ = nullptr;
    helped_.wait(lock, [&] { return work.task_group == 0; });
  }
  if (work.failure) std::rethrow_exception(work.failure);
}

bool Pipeline::run_shared_task() {
  if (shared_.load() == nullptr) return false;
  std::unique_lock lock(mutex_);
  SharedWork* work = shared_.load();
  if (work == nullptr) return false;
  if (work->next.load() >= work->count) {
    shared_ = nullptr;  // or those who find nothing left could not sleep
    return false;
  }
  ++work->task_group;
  lock.unlock();
  work->drain();
  lock.lock();
  if (--work->task_group == 0) helped_.notify_all();
  return true;
}

}  // namespace keysieve
