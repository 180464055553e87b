#include "host/records/scores.h"

#include <fmt/format.h>

#include <numeric>

#include "host/keys/unicode.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

bool is_number(ScoreKind kind) { return kind <= ScoreKind::with_comma; }

std::string_view name_of(ScoreKind kind) {
  if (is_number(kind)) return "a number";
  return kind == ScoreKind::date ? "a date" : "a time of day";
}

// Empty if the two can be compared.
std::string clash(ScoreKind kind, std::string_view text, ScoreKind earlier_kind,
                  std::string_view earlier) {
  if (kind == ScoreKind::infinite || earlier_kind == ScoreKind::infinite) return "";
  if (!is_number(kind) || !is_number(earlier_kind)) {
    return fmt::format("{} is {}, and cannot be compared with the earlier {}, which is {}", text,
                       name_of(kind), earlier, name_of(earlier_kind));
  }
  if (kind == ScoreKind::whole_number || earlier_kind == ScoreKind::whole_number) return "";
  return fmt::format(
      "{} and the earlier {} have different decimal marks, so one may separate thousands; write "
      "them alike",
      text, earlier);
}

std::optional<RecordError> check_kinds(const FirstOccurrenceByKind& batch, bool ends_file,
                                       FirstOccurrenceByKind& earlier) {
  std::array<size_t, kScoreKinds> kinds{};
  std::iota(kinds.begin(), kinds.end(), 0);
  std::ranges::sort(kinds, {}, [&](size_t i) { return batch[i] ? batch[i]->offset : SIZE_MAX; });
  for (const size_t kind : kinds) {
    if (!batch[kind] || earlier[kind]) continue;
    for (size_t other = 0; other < kScoreKinds; ++other) {
      if (!earlier[other]) continue;
      const std::string problem = clash(static_cast<ScoreKind>(kind), batch[kind]->text,
                                        static_cast<ScoreKind>(other), earlier[other]->text);
      if (!problem.empty()) return RecordError(batch[kind]->offset, problem);
    }
    earlier[kind] = batch[kind];
  }
  // Each file may have its own decimal mark.
  for (const ScoreKind kind : {ScoreKind::with_point, ScoreKind::with_comma}) {
    std::optional<ScoreOccurrence>& marked = earlier[std::to_underlying(kind)];
    if (ends_file && marked)
      earlier[std::to_underlying(ScoreKind::whole_number)] = std::exchange(marked, std::nullopt);
  }
  return std::nullopt;
}

}  // namespace

void Scores::add(const ScoreRule& rule, size_t field_index, Bytes text, bool allows_decimal_comma,
                 size_t offset) {
  const std::string_view value = to_text(trim_white_space(text));
  if (value.empty() || std::ranges::contains(rule.nulls, value)) {
    *next_++ = {0, 0};
    return;
  }
  const std::optional<TextScore> score = get_score(value, allows_decimal_comma);
  if (!score) {
    throw RecordError(
        offset,
        fmt::format(
            "the value {} of {} is neither a number of up to 34 digits nor an ISO 8601 date "
            "such as 2024-03-04T10:00:00Z; correct it, or name it with --null if it means "
            "that there is none",
            quote(value, 60), quote(rule.field.name, 60)));
  }
  std::optional<ScoreOccurrence>& first =
      first_occurrences_[field_index][std::to_underlying(score->kind)];
  if (!first) first = {offset, quote(value, 60)};
  const __uint128_t ordered = rule.prefers_minimum ? ~score->value : score->value;
  *next_++ = {static_cast<uint64_t>(ordered >> 64), static_cast<uint64_t>(ordered)};
}

const Score* Scores::of_keys(std::span<const uint32_t> key_record_indexes) {
  Score* scores = scores_.data();
  const size_t field_count = first_occurrences_.size();
  for (size_t key = 0; key < key_record_indexes.size(); ++key) {
    for (size_t field = 0; field < field_count; ++field)
      scores[key * field_count + field] = scores[key_record_indexes[key] * field_count + field];
  }
  return scores;
}

std::optional<RecordError> ScoreKindCheck::add(const FirstScoreOccurrences& batch, bool ends_file) {
  earlier_.resize(std::max(earlier_.size(), batch.size()));
  std::optional<RecordError> first_error;
  for (size_t field = 0; field < earlier_.size(); ++field) {
    std::optional<RecordError> error = check_kinds(
        field < batch.size() ? batch[field] : FirstOccurrenceByKind(), ends_file, earlier_[field]);
    if (error && (!first_error || error->offset() < first_error->offset()))
      first_error = std::move(error);
  }
  return first_error;
}

}  // namespace keysieve
