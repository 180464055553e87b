#include "host/engine/ranked_sequence.h"

#include "host/io/external_sorter.h"

namespace keysieve {
namespace {

template <size_t ScoreCount>
struct ScoredKey {
  std::array<Score, ScoreCount> scores;
  uint64_t position;

  bool operator<(const ScoredKey& other) const {
    for (size_t i = 0; i < ScoreCount; ++i) {
      if (!(scores[i] == other.scores[i])) return scores[i] < other.scores[i];
    }
    return false;
  }
};

struct RankedKey {
  uint64_t position;
  uint64_t rank;

  bool operator<(const RankedKey& other) const { return position < other.position; }
};

struct RankBuffers {
  Scratch<uint64_t> ranks;
  Scratch<Score> scores;
};

void write_ranks(ExternalSorter<RankedKey>& keys, uint64_t offset, SpillArray& ranks) {
  std::vector<uint64_t> pending;
  const auto flush = [&] {
    ranks.write(offset, to_bytes(std::span(pending)));
    offset += pending.size() * sizeof(uint64_t);
    pending.clear();
  };
  keys.for_each([&](const RankedKey& key) {
    pending.push_back(key.rank);
    if (pending.size() == 8 * kKiB) flush();
  });
  flush();
}

// The first `resident_bytes` of `ranks` are written at random, and the rest in order.
template <size_t MaxScoreCount>
void compute_ranks(Engine& engine, KeySequence& input, size_t score_count, size_t resident_bytes,
                   SpillArray& ranks) {
  using Key = ScoredKey<MaxScoreCount>;
  ExternalSorter<Key> by_score(engine.spill_space(), 2 * resident_bytes, engine.plan().threads);
  input.scan([&](Batch& batch) {
    auto& keys = batch.scratch<std::vector<Key>>();
    keys.assign(batch.keys->size(), {});
    for (size_t i = 0; i < keys.size(); ++i) {
      std::copy_n(batch.scores + i * score_count, score_count, keys[i].scores.begin());
      keys[i].position = batch.first_key_index + i;
    }
    input.record_for_replay(batch, batch.sequence_token);
    by_score.add(keys);
  });
  engine.run_serially([&] {
    ExternalSorter<RankedKey> by_position(engine.spill_space(), resident_bytes, 1);
    SorterFeed feed(by_position);
    Key previous{};
    uint64_t rank = 0;
    by_score.for_each([&](const Key& key) {
      rank += std::exchange(previous, key) < key ? 1 : 0;
      if (key.position * sizeof rank >= resident_bytes) return feed.add({key.position, rank});
      ranks.write(key.position * sizeof rank, to_bytes(std::span(&rank, 1)));
    });
    feed.flush();
    write_ranks(by_position, resident_bytes, ranks);
  });
}

}  // namespace

RankedSequence::RankedSequence(Engine& engine, KeySequence& inner, size_t score_count,
                               bool needs_keys)
    : ForwardingSequence(inner),
      engine_(engine),
      score_count_(score_count),
      needs_keys_(needs_keys),
      // The sorters' share is reserved too, since the job may have taken the rest before the scan.
      resident_bytes_(round_down(engine.reserve_memory_share(3) / 4, sizeof(uint64_t))),
      ranks_(engine.spill_space(), resident_bytes_) {}

void RankedSequence::scan(const Callback& visit, const Pause& /*pause*/) {
  if (std::exchange(is_scanned_, true)) return;
  const auto compute = score_count_ == 2 ? compute_ranks<2> : compute_ranks<kMaxScoreCount>;
  compute(engine_, inner_, score_count_, resident_bytes_, ranks_);
  replay(visit);
}

void RankedSequence::replay(const Callback& visit) {
  const auto add_scores = [&](Batch& batch, size_t key_count) {
    auto& buffers = batch.scratch<RankBuffers>();
    const std::span ranks(buffers.ranks.reserve(key_count), key_count);
    ranks_.read(batch.first_key_index * sizeof(uint64_t), to_mutable_bytes(ranks));
    Score* scores = buffers.scores.reserve(key_count);
    for (size_t i = 0; i < key_count; ++i) scores[i] = {0, ranks[i]};
    batch.scores = scores;
    batch.key_count = key_count;
    visit(batch);
  };
  inner_.replay_from(add_scores, 0, needs_keys_);
}

}  // namespace keysieve
