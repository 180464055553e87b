#include "host/jobs/dedup_policy.h"
#include "host/engine/ranked_sequence.h"
#include "host/jobs/near_options.h"
#include "host/similarity/near_duplicates.h"

#include <fmt/format.h>

namespace keysieve {

namespace {

void reject_if(bool is_invalid, const std::string& problem) {
  if (is_invalid) throw UsageError(problem);
}

bool has_score(const TieBreaker& rule) { return rule.keep == Keep::max || rule.keep == Keep::min; }

}  // namespace

void DedupPolicy::validate_keep_rules() const {
  for (const TieBreaker& rule : keep_rules_) {
    reject_if(has_score(rule) && rule.keep_by.empty(),
              "--keep max and min need a field, as in max:date");
    reject_if(!has_score(rule) && !rule.keep_by.empty(), "only --keep max and min take a field");
    reject_if(rule.keep == Keep::none && keep_rules_.size() > 1,
              "--keep none cannot be combined with another --keep");
    reject_if(
        !has_score(rule) && &rule != &keep_rules_.back(),
        "--keep first and last leave no ties for a later --keep; give them after max and min");
  }
  reject_if(count_scores() > kMaxScoreCount,
            fmt::format("--keep can name at most {} fields", kMaxScoreCount));
}

size_t DedupPolicy::count_scores() const {
  return static_cast<size_t>(std::ranges::count_if(keep_rules_, has_score));
}

DedupPolicy::DedupPolicy(const DedupOptions& options)
    : options_(options), keep_rules_{{options.keep, options.keep_by}} {
  keep_rules_.append_range(options.tie_breakers);
  validate_keep_rules();
  if (!options.matches.empty()) {
    reject_if(options.keep == Keep::none,
              "--matches cannot be combined with --keep none, under which no repeated key has a "
              "survivor");
    reject_if(options.approximate.has_value(),
              "--matches cannot be combined with --approx, whose filter holds no records");
    reject_if(!options.seen.empty() && !options.near,
              "--matches cannot be combined with an exact --seen, which holds no records of "
              "earlier runs");
  }
  reject_if(options.min_count == 0, "--min-count must be at least 1");
  reject_if(options.approximate && options.keep != Keep::first,
            "--approx keeps the first record only; remove --keep");
  reject_if(options.counts + options.groups + options.mark > 1,
            "--counts, --groups and --mark each add a value; give one of them");
  if (options.near) {
    reject_if(options.keep == Keep::none && get_minhash_options(),
              "--near cannot be combined with --keep none; --groups shows each record's group");
    reject_if(options.approximate.has_value(), "--near cannot be combined with --approx");
  }
  if (!needs_numbers()) return;
  const char* option = options.groups ? "--groups" : options.counts ? "--counts" : "--min-count";
  const auto reject_combination = [&](bool is_invalid, std::string_view other) {
    reject_if(is_invalid, fmt::format("{} cannot be combined with {}", option, other));
  };
  reject_combination(options.keep == Keep::none,
                     "--keep none, under which no repeated key has a survivor");
  reject_combination(options.approximate.has_value(), "--approx, which does not count");
  reject_combination(!options.seen.empty(),
                     "--seen, which has neither counts nor records of earlier runs");
  reject_combination(options.mark, "--mark, which would call a rare key a duplicate; use --groups");
}

Input DedupPolicy::remove_score_options(Input input) const {
  if (is_scored() && input.key.empty()) input.nulls.clear();
  return input;
}

// For a score, a wide entry, its result as fetched and in order, and the number as it is written.
size_t DedupPolicy::extra_bytes_per_record() const {
  return (is_scored() ? 48 : 0) + (needs_numbers() ? 80 : 0) +
         (options_.near ? kNearBytesPerRecord : 0) +
         (count_scores() > 1 ? RankedSequence::kBytesPerRecord : 0);
}

std::vector<ScoreRule> DedupPolicy::make_score_rules(const std::vector<std::string>& nulls) const {
  std::vector<ScoreRule> rules;
  for (const TieBreaker& rule : keep_rules_ | std::views::filter(has_score))
    rules.push_back({parse_key_fields({rule.keep_by}, "--keep")[0], rule.keep == Keep::min, nulls});
  return rules;
}

GroupQuery DedupPolicy::make_group_query(KeySequence& input) const {
  if (options_.keep == Keep::none)
    return {QueryMode::two_pass, &input, &input, Prefer::nothing, ResultKind::is_single};
  if (options_.keep == Keep::first && !needs_numbers())
    return {QueryMode::single_pass, nullptr, &input, Prefer::first, ResultKind::is_best};
  GroupQuery job{QueryMode::two_pass, &input, &input,
                 keep_rules_.back().keep == Keep::last ? Prefer::last : Prefer::first,
                 needs_numbers() ? ResultKind::count_if_best : ResultKind::is_best};
  if (options_.groups) job.result_kind = ResultKind::best_position;
  job.min_count = options_.min_count;
  job.is_scored = is_scored();
  job.score_count = count_scores();
  return job;
}

std::optional<Near> DedupPolicy::get_minhash_options() const {
  return to_minhash_options(options_.near);
}

TokenOptions DedupPolicy::get_token_options() const { return to_token_options(options_.near); }

}  // namespace keysieve
