#include "host/runtime/phase_timer.h"

namespace keysieve {
namespace {

thread_local PhaseScope* innermost_phase_scope = nullptr;

}  // namespace

double PhaseTotals::get_fraction(Phase phase) const {
  int64_t total = 0;
  for (const std::atomic<int64_t>& nanoseconds : nanoseconds_) total += nanoseconds;
  if (total <= 0) return 0;
  return static_cast<double>(nanoseconds_[static_cast<size_t>(phase)]) / static_cast<double>(total);
}

PhaseScope::PhaseScope(PhaseTotals& totals, Phase phase) : PhaseScope(&totals, phase) {}

PhaseScope::PhaseScope(Phase phase)
    : PhaseScope(innermost_phase_scope != nullptr ? innermost_phase_scope->totals_ : nullptr,
                 phase) {}

PhaseScope::PhaseScope(PhaseTotals* totals, Phase phase)
    : totals_(totals), phase_(phase), enclosing_(innermost_phase_scope) {
  if (totals_ == nullptr) return;
  innermost_phase_scope = this;
  start_ = std::chrono::steady_clock::now();
}

PhaseScope::~PhaseScope() {
  if (totals_ == nullptr) return;
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start_;
  totals_->add(phase_, time);
  if (enclosing_ != nullptr && enclosing_->totals_ == totals_)
    totals_->add(enclosing_->phase_, -time);
  innermost_phase_scope = enclosing_;
}

}  // namespace keysieve
