#include "tests/support/tuning_override.h"

#include <atomic>

namespace keysieve {
namespace {

std::atomic<const Tuning*> current_tuning{nullptr};

}  // namespace

TuningOverride::TuningOverride(const Tuning& tuning)
    : previous_(current_tuning.exchange(&tuning)) {}

TuningOverride::~TuningOverride() { current_tuning = previous_; }

Tuning get_tuning() {
  const Tuning* tuning = current_tuning;
  return tuning != nullptr ? *tuning : Tuning{};
}

}  // namespace keysieve
