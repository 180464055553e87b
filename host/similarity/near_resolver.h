// Decides which items of a NearStore are removed, and in favour of which.
#pragma once

#include "host/engine/group_by_key.h"
#include "host/similarity/near_store.h"

namespace keysieve {

// The order in which probe items are decided.
struct Precedence {
  Prefer prefer = Prefer::first;
  const SpillArray* scores = nullptr;  // for each probe item: the highest comes first
};

// With `is_join`, probe items are compared only with known ones. Copies keep ItemState::copy.
void resolve_near_duplicates(Engine& engine, NearStore& store, Precedence precedence, bool is_join,
                             const GroupFunction& group);

}  // namespace keysieve
