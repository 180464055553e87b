// Which of a key's records dedup keeps, and what it says about the others.
#pragma once

#include "host/engine/group_by_key.h"
#include "host/keys/token_options.h"
#include "host/records/selection.h"
#include "keysieve/jobs.h"

namespace keysieve {

class DedupPolicy {
 public:
  // Throws UsageError for options that make no sense together.
  explicit DedupPolicy(const DedupOptions& options);

  // For the results of make_group_query(), or a selection flag for each key.
  Selection selection() const {
    return {kYes, kYes, options_.mark, options_.counts, options_.groups, options_.min_count};
  }
  // Takes from the input what is there for the deciding field alone.
  Input remove_score_options(Input input) const;
  size_t extra_bytes_per_record() const;

  // `nulls` are those of the input as it was given.
  std::vector<ScoreRule> make_score_rules(const std::vector<std::string>& nulls) const;
  TokenOptions get_token_options() const;
  // Nothing under --near 1, which groups equal token sequences exactly.
  std::optional<Near> get_minhash_options() const;
  GroupQuery make_group_query(KeySequence& input) const;
  size_t count_scores() const;

 private:
  void validate_keep_rules() const;
  bool is_scored() const { return count_scores() > 0; }
  bool needs_numbers() const { return selection().needs_numbers(); }

  const DedupOptions& options_;
  std::vector<TieBreaker> keep_rules_;  // `keep`, and then the tie-breakers
};

}  // namespace keysieve
