// A loop whose stores go where its loads say.
#pragma once

#include <cstddef>

#include "kernels/portable.h"

namespace keysieve {

inline constexpr size_t kStepItems = 8;

template <class Item, class Stage, class... Later>
__attribute__((always_inline)) inline void finish_step(size_t first, size_t count,
                                                       const Item* items, Stage& stage,
                                                       Later&... later) {
  asm volatile("" ::: "memory");
  if constexpr (sizeof...(later) == 0) {
    KS_UNROLL
    for (size_t k = 0; k < count; ++k) stage(first + k, items[k]);
  } else {
    decltype(stage(first, items[0])) next[kStepItems];
    KS_UNROLL
    for (size_t k = 0; k < count; ++k) next[k] = stage(first + k, items[k]);
    finish_step(first, count, next, later...);
  }
}

// For each i below the count, calls load(i), and then each stage with i and what the last call
// gave. Eight items go through a stage before the next begins. Cloud machines often let no load
// pass a store whose address is unknown, and a plain loop then takes twice as long.
template <class Load, class... Stages>
__attribute__((always_inline)) inline void in_steps(size_t count, Load load, Stages... stages) {
  size_t i = 0;
  for (; i + kStepItems <= count; i += kStepItems) {
    decltype(load(i)) loaded[kStepItems];
    KS_UNROLL
    for (size_t k = 0; k < kStepItems; ++k) loaded[k] = load(i + k);
    finish_step(i, kStepItems, loaded, stages...);
  }
  for (; i < count; ++i) {
    const auto loaded = load(i);
    finish_step(i, 1, &loaded, stages...);
  }
}

}  // namespace keysieve
