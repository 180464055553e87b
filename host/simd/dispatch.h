// Picks the copy of a Highway function for an instruction set. Highway's own dispatch keeps its
// choice in a global, which would stop two jobs from differing.
#pragma once

#include "host/simd/instruction_set.h"

namespace keysieve {

template <class Function, class Avx2, class Avx512>
Function copy_for(InstructionSet set, Function baseline, Avx2 avx2, Avx512 avx512) {
  if (set == InstructionSet::avx512) return avx512;
  if (set == InstructionSet::avx2) return avx2;
  return baseline;
}

}  // namespace keysieve

#define KS_DISPATCH(set, function)                                         \
  copy_for(set, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
           HWY_CHOOSE_AVX3(function))
