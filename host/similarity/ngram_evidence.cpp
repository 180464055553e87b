#include "host/similarity/ngram_evidence.h"

#include "host/engine/group_by_key.h"
#include "host/runtime/stop_scope.h"

namespace keysieve {
namespace {

struct EvidenceBuffers {
  Scratch<Fingerprint> fingerprints;
  Scratch<NgramOrigin> origins;
  Scratch<Score> scores;
  Scratch<uint64_t> records;
};

NgramOrigin read_origin(const SpillArray& origins, uint64_t index) {
  NgramOrigin origin{};
  origins.read(index * sizeof origin, to_mutable_bytes(std::span(&origin, 1)));
  return origin;
}

// Earlier runs have higher scores.
Score to_score(const NgramOrigin& origin) {
  return origin.size == 0 ? Score{} : Score{~origin.record, ~origin.offset};
}

}  // namespace

NgramEvidence::NgramEvidence(Engine& engine)
    : engine_(engine),
      text_(engine.spill_space(), engine.reserve_memory_share(32)),
      origins_(engine.spill_space(), engine.reserve_memory_share(16)),
      first_origins_(engine.spill_space(), engine.reserve_memory_share(32)) {}

uint64_t NgramEvidence::add_text(Bytes text) {
  const uint64_t offset = text_bytes_.fetch_add(text.size());
  text_.write(offset, text);
  return offset;
}

// Groups the known runs and the candidates as one sequence, in which a known run always is the
// best.
void NgramEvidence::find_first_origins(const NgramList& known, const NgramList& candidates) {
  const auto count_known = [&](const Batch& batch, size_t count) {
    return std::min<uint64_t>(count, known.size() - std::min(known.size(), batch.first_key_index));
  };
  const auto get_first_candidate = [&](const Batch& batch) {
    return std::max(batch.first_key_index, known.size()) - known.size();
  };
  RangeSequence runs(engine_, known.size() + candidates.size(), 1, [&](Batch& batch, size_t count) {
    auto& buffers = batch.scratch<EvidenceBuffers>();
    const size_t known_count = count_known(batch, count);
    const std::span fingerprints(buffers.fingerprints.reserve(count), count);
    known.read_fingerprints(batch.first_key_index, fingerprints.first(known_count));
    candidates.read_fingerprints(get_first_candidate(batch), fingerprints.subspan(known_count));
    batch.keys->load_fingerprints(fingerprints);
    const std::span origins(buffers.origins.reserve(known_count), known_count);
    origins_.read(batch.first_key_index * sizeof(NgramOrigin), to_mutable_bytes(origins));
    Score* scores = buffers.scores.reserve(count);
    for (size_t i = 0; i < count; ++i) scores[i] = i < known_count ? to_score(origins[i]) : Score{};
    batch.scores = scores;
  });
  GroupQuery query = make_first_position_query(runs);
  query.is_scored = true;
  std::mutex updating;
  query.emit = [&](Batch& batch, Results results) {
    const std::span best = results.values.subspan(count_known(batch, results.values.size()));
    const std::span records(batch.scratch<EvidenceBuffers>().records.reserve(best.size()),
                            best.size());
    candidates.read_tags(get_first_candidate(batch), records);
    for (size_t i = 0; i < best.size(); ++i) {
      if (best[i] >= known.size()) continue;
      const NgramOrigin origin = read_origin(origins_, best[i]);
      const std::lock_guard lock(updating);
      if (to_score(read_origin(first_origins_, records[i])) < to_score(origin))
        first_origins_.write(records[i] * sizeof origin, to_bytes(std::span(&origin, 1)));
    }
  };
  group_by_key(engine_, query);
}

void NgramEvidence::list_matches(const NgramList& known, const NgramList& candidates,
                                 uint64_t record_count, const OnMatch& on_match) {
  if (candidates.size() == 0) return;
  first_origins_.extend(record_count * sizeof(NgramOrigin));
  find_first_origins(known, candidates);
  engine_.run_serially([&] {
    std::vector<NgramOrigin> origins;
    std::vector<uint8_t> text;
    for (uint64_t first = 0; first < record_count; first += origins.size()) {
      StopScope::throw_if_stopped();
      origins.resize(std::min<uint64_t>(4 * kKiB, record_count - first));
      first_origins_.read(first * sizeof(NgramOrigin), to_mutable_bytes(std::span(origins)));
      for (size_t i = 0; i < origins.size(); ++i) {
        if (origins[i].size == 0) continue;
        text.resize(origins[i].size);
        text_.read(origins[i].offset, text);
        on_match({first + i, true, origins[i].record, 1, text});
      }
    }
  });
}

}  // namespace keysieve
