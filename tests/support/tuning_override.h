// Replaces the library's get_tuning() at link time.
#pragma once

#include "host/engine/tuning.h"

namespace keysieve {

// While one lives, each engine that the process starts copies `tuning`.
class TuningOverride {
 public:
  explicit TuningOverride(const Tuning& tuning);
  TuningOverride(const TuningOverride&) = delete;
  TuningOverride& operator=(const TuningOverride&) = delete;
  ~TuningOverride();

 private:
  const Tuning* previous_;
};

}  // namespace keysieve
