// What the fuzz targets share.
#pragma once

#include <cstdlib>

#include "host/runtime/bytes.h"
#include "host/simd/instruction_set.h"
#include "keysieve/error.h"

namespace keysieve {

// The sanitizer's stack trace names the caller.
inline void require(bool holds) {
  if (!holds) std::abort();
}

inline InstructionSet best_or_baseline(bool best) {
  static const InstructionSet kBest = instruction_set_named("");
  return best ? kBest : InstructionSet::baseline;
}

template <class Read>
void unless_refused(Read read) {
  try {
    read();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
}

}  // namespace keysieve
