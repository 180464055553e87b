// Divides threads' time among the phases of a job.
#pragma once

#include <array>
#include <atomic>
#include <chrono>

namespace keysieve {

enum class Phase : uint8_t { reading, copying, grouping, writing };

// The time of all threads together.
class PhaseTotals {
 public:
  void add(Phase phase, std::chrono::nanoseconds time) {
    nanoseconds_[static_cast<size_t>(phase)].fetch_add(time.count(), std::memory_order_relaxed);
  }
  // From 0 to 1.
  double get_fraction(Phase phase) const;

 private:
  std::array<std::atomic<int64_t>, 4> nanoseconds_{};
};

// While it lives, this thread's time counts as `phase`, except for that of scopes within it.
class PhaseScope {
 public:
  PhaseScope(PhaseTotals& totals, Phase phase);
  // Adds to the totals of the enclosing scope. It does nothing if there is none.
  explicit PhaseScope(Phase phase);
  PhaseScope(const PhaseScope&) = delete;
  PhaseScope& operator=(const PhaseScope&) = delete;
  ~PhaseScope();

 private:
  PhaseScope(PhaseTotals* totals, Phase phase);

  PhaseTotals* totals_;
  Phase phase_;
  PhaseScope* enclosing_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace keysieve
