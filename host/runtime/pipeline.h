// The threads of a job. Each carries one batch from input to output, and enters an ordered section
// wherever order matters. With many sections in a row, consecutive batches overlap as in a
// pipeline.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "host/runtime/serial_section.h"

namespace keysieve {

class Pipeline;

// Code that the batches of a pass run one at a time, in input order. Either every batch of the pass
// enters the section, or none does.
class alignas(64) OrderedSection {
  friend class SequenceToken;
  std::atomic<uint64_t> next_{0};
};

// A batch's number within its pass.
class SequenceToken {
 public:
  SequenceToken() = default;
  SequenceToken(Pipeline& pipeline, uint64_t number, uint64_t first)
      : pipeline_(&pipeline), number_(number), first_(first) {}

  // Runs `section` after each earlier batch has run its own under this ordered section.
  template <class Section>
  void run_in_order(OrderedSection& ordered_section, Section&& section,
                    CallSite site = CallSite()) const {
    await(ordered_section);
    {
      const SerialScope serial_scope(&ordered_section, site);
      section();
    }
    leave_section(ordered_section);
  }
  // Returns once each earlier batch has passed the ordered section.
  void await(const OrderedSection& ordered_section) const;

  // For ordered sections that only the batches from `first` on take.
  SequenceToken rebase_to(const SequenceToken& first) const {
    return {*pipeline_, number_, first.number_};
  }

  // Waits for something that an earlier batch will bring about, and announce with wake() on
  // this sequence token, or with Pipeline::wake_all().
  void wait_until(const std::function<bool()>& ready) const;
  void wake() const;

  // Whether an earlier batch has failed, which makes this one pointless.
  bool is_cancelled() const;

  Pipeline& pipeline() const { return *pipeline_; }
  uint64_t index() const { return number_ - first_; }

 private:
  friend class Pipeline;

  void leave_section(OrderedSection& ordered_section) const;

  Pipeline* pipeline_ = nullptr;
  uint64_t number_ = 0;  // never reused, so an ordered section needs no reset between passes
  uint64_t first_ = 0;
};

class Pipeline {
 public:
  // On a request to stop, every batch is abandoned, and the pass throws Stopped.
  explicit Pipeline(std::stop_token stop = {}) : stop_(std::move(stop)) {}

  // Given a thread's index, fills in the sequence token with acquire_sequence_token() and handles
  // that batch. Returns false when there are no more.
  using Step = std::function<bool(unsigned thread, SequenceToken& sequence_token)>;

  // Runs one pass. After a failure earlier batches finish and later ones stop, so the error that is
  // rethrown is the first in input order.
  void run(unsigned threads, const Step& step);

  // One pass of `count` batches, which their sequence tokens' indexes tell apart.
  using Task = std::function<void(unsigned thread, const SequenceToken& sequence_token)>;
  void run_each(unsigned threads, uint64_t count, const Task& task);

  // Takes the lock, and if has_more() gives the batch the next sequence token. The caller then
  // holds the lock while it decides what that batch is; otherwise the result owns none.
  template <class Lock, class HasMore>
  std::unique_lock<Lock> acquire_sequence_token(Lock& source, SequenceToken& sequence_token,
                                                HasMore has_more) {
    std::unique_lock lock(source);
    if (!has_more()) return {};
    sequence_token = {*this, next_number_++, first_number_};
    return lock;
  }

  // Runs task(0) to task(count - 1), sharing them with threads that are waiting for an ordered
  // section. An exception from a task is rethrown here.
  void parallel_for(size_t count, const std::function<void(size_t)>& task);

  // Postpones the rest of a batch, so that this thread can start its next one. A thread has one
  // such task. It runs at the next defer() or run_deferred(), before the thread sleeps, or when the
  // thread leaves the pass. An exception from it is a failure of that batch.
  void defer(const SequenceToken& sequence_token, std::function<void()> task);
  // Returns whether there was a task.
  bool run_deferred();

  void wake_all();

 private:
  friend class SequenceToken;
  struct SharedWork;

  // Where the holders of some sequence tokens sleep, so that passing an ordered section wakes only
  // the next in line.
  struct alignas(64) WaitSlot {
    std::atomic<unsigned> sleepers{0};
    std::mutex mutex;
    std::condition_variable woken;
  };

  WaitSlot& get_wait_slot(uint64_t number) {
    return wait_slots_[number & (wait_slots_.size() - 1)];
  }
  static bool wake(WaitSlot& wait_slot);
  void work(unsigned thread, const Step& step);
  void fail(uint64_t number, std::exception_ptr failure);
  void wait_until(const SequenceToken& sequence_token, const std::function<bool()>& ready);
  bool run_shared_task();

  std::stop_token stop_;
  uint64_t next_number_ = 1;
  uint64_t first_number_ = 1;

  std::vector<WaitSlot> wait_slots_;
  bool spins_ = false;  // only if no thread waits for a processor
  alignas(64) std::atomic<unsigned> asleep_{0};

  alignas(64) std::mutex mutex_;
  std::condition_variable helped_;
  std::atomic<SharedWork*> shared_{nullptr};
  std::atomic<uint64_t> failed_number_{UINT64_MAX};
  std::exception_ptr failure_;
};

}  // namespace keysieve
