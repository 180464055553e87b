// Finds, for each record of A, the first record of B that shares a run with it, and the first such
// run of that record.
#pragma once

#include "host/engine/match.h"
#include "host/similarity/ngram_list.h"

namespace keysieve {

class NgramEvidence {
 public:
  explicit NgramEvidence(Engine& engine);

  // The packer of B's runs writes to this.
  SpillArray& origins() { return origins_; }
  // Stores the token text of a key of B, and returns its offset. Any thread may call.
  uint64_t add_text(Bytes text);
  // The candidates' tags are their records, which are fewer than `record_count`.
  void list_matches(const NgramList& known, const NgramList& candidates, uint64_t record_count,
                    const OnMatch& on_match);

 private:
  void find_first_origins(const NgramList& known, const NgramList& candidates);

  Engine& engine_;
  SpillArray text_;
  std::atomic<uint64_t> text_bytes_{0};
  SpillArray origins_;        // for each run of B
  SpillArray first_origins_;  // for each record of A; of size 0 if it has none
};

}  // namespace keysieve
