#include "host/engine/equal_key_matcher.h"

#include "host/engine/range_sequence.h"

namespace keysieve {
namespace {

struct MatcherBuffers {
  Scratch<Fingerprint> fingerprints;
  Scratch<Score> scores;
  Scratch<uint64_t> record_numbers;
  Scratch<uint64_t> other_numbers;
};

template <class T>
std::span<T> read_values(const SpillArray& array, uint64_t first, size_t count,
                         Scratch<T>& buffer) {
  const std::span values(buffer.reserve(count), count);
  array.read(first * sizeof(T), to_mutable_bytes(values));
  return values;
}

}  // namespace

void EqualKeyMatcher::RecordingSequence::scan(const Callback& visit, const Pause& pause) {
  const auto record_and_visit = [&](Batch& batch) {
    record_(batch);
    visit(batch);
  };
  inner_.scan(record_and_visit, pause);
}

EqualKeyMatcher::EqualKeyMatcher(Engine& engine, const GroupQuery& query)
    : engine_(engine),
      query_(query),
      probe_side_(*query.probe_side,
                  [this](Batch& batch) { record_batch(batch, count_build_keys()); }),
      fingerprints_(engine.spill_space(), engine.reserve_memory_share(16)),
      record_numbers_(engine.spill_space(), engine.reserve_memory_share(8)),
      scores_(engine.spill_space(), query.is_scored ? engine.reserve_memory_share(16) : 0) {
  query_.probe_side = &probe_side_;
  if (query.mode == QueryMode::two_pass) query_.build_side = &probe_side_;
  if (query.mode == QueryMode::join)
    query_.build_side =
        &build_side_.emplace(*query.build_side, [this](Batch& batch) { record_batch(batch, 0); });
}

void EqualKeyMatcher::record_batch(Batch& batch, uint64_t first_position) {
  const size_t count = batch.keys->size();
  if (count == 0) return;
  const uint64_t first = first_position + batch.first_key_index;
  fingerprints_.write(first * sizeof(Fingerprint),
                      to_bytes(std::span(batch.keys->fingerprints(), count)));
  if (query_.is_scored)
    scores_.write(first * sizeof(Score), to_bytes(std::span(batch.scores, count)));
  const std::span numbers(batch.scratch<MatcherBuffers>().record_numbers.reserve(count), count);
  for (size_t key = 0; key < count; ++key)
    numbers[key] = batch.first_record + batch.get_record_index(key);
  record_numbers_.write(first * sizeof(uint64_t), to_bytes(numbers));
}

void EqualKeyMatcher::list_matches(const GroupFunction& group, const OnMatch& on_match) {
  const uint64_t build_count = count_build_keys();
  const bool is_join = build_side_.has_value();
  RangeSequence keys(
      engine_, build_count + probe_side_.key_count(), 1, [&](Batch& batch, size_t count) {
        auto& buffers = batch.scratch<MatcherBuffers>();
        batch.keys->load_fingerprints(
            read_values(fingerprints_, batch.first_key_index, count, buffers.fingerprints));
        batch.scores =
            query_.is_scored
                ? read_values(scores_, batch.first_key_index, count, buffers.scores).data()
                : nullptr;
      });
  GroupQuery query = make_first_position_query(keys);
  query.is_scored = query_.is_scored;
  if (query_.prefer == Prefer::last) query.prefer = Prefer::last;
  OrderedSection listing;
  query.emit = [&](Batch& batch, Results results) {
    auto& buffers = batch.scratch<MatcherBuffers>();
    const size_t count = results.values.size();
    const std::span numbers =
        read_values(record_numbers_, batch.first_key_index, count, buffers.record_numbers);
    uint64_t* others = buffers.other_numbers.reserve(count);
    size_t match_count = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t position = batch.first_key_index + i;
      const uint64_t best = results.values[i];
      if (best == kNoPosition || best == position || position < build_count ||
          (is_join && best >= build_count))
        continue;
      record_numbers_.read(best * sizeof(uint64_t),
                           to_mutable_bytes(std::span(others + match_count, 1)));
      numbers[match_count++] = numbers[i];
    }
    batch.sequence_token.run_in_order(listing, [&] {
      for (size_t i = 0; i < match_count; ++i) on_match({numbers[i], is_join, others[i]});
    });
  };
  group(query);
}

}  // namespace keysieve
