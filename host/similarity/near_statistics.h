// Completes the decided items' states, and counts what has been removed.
#pragma once

#include "host/similarity/near_store.h"

namespace keysieve {

struct NearStatistics {
  struct Group {
    bool is_known;   // its kept item is one of B or of a saved index
    uint64_t index;  // of that item, among the known or the probe items
    uint64_t size;   // with that item
  };

  std::vector<uint64_t> removed_by_agreements;  // empty unless the job has compared signatures
  std::vector<Group> largest_groups;            // the largest first
};

// Gives each copy among the probe items the result of its original, and each kept item its group's
// size.
NearStatistics finish_item_states(Engine& engine, NearStore& store, bool is_join);

// For a summary that has its files. Known items are the records of `other_files`, or else of
// `index_path`.
void add_near_statistics(const NearStatistics& statistics, const std::string& index_path,
                         Summary& summary);

}  // namespace keysieve
