#include "host/similarity/near_resolver.h"

#include "host/engine/range_sequence.h"
#include "host/io/external_sorter.h"
#include "host/similarity/band_buckets.h"
#include "host/similarity/band_prefilter.h"

namespace keysieve {
namespace {

// An item that may share a band key. Its links are its keys that may be shared, and later their
// buckets.
struct Candidate {
  Score rank;
  uint64_t item;
  uint64_t first_link : 56;
  uint64_t link_count : 7;
  uint64_t prefers_last : 1;

  bool operator<(const Candidate& other) const {
    if (!(rank == other.rank)) return other.rank < rank;
    return prefers_last ? item > other.item : item < other.item;
  }
};

struct ResolverBuffers {
  explicit ResolverBuffers(std::pmr::memory_resource* memory) : signatures(memory), links(memory) {}

  Scratch<uint8_t> signatures;
  Scratch<uint64_t> links;
  Scratch<uint32_t> starts;
  Scratch<ItemState> states;
  Scratch<Score> ranks;
  std::vector<Candidate> candidates;
};

class NearResolver {
 public:
  NearResolver(Engine& engine, NearStore& store, Precedence precedence, bool is_join,
               const GroupFunction& group)
      : engine_(engine),
        store_(store),
        precedence_(precedence),
        is_join_(is_join),
        group_(group),
        key_count_(store.bands().key_count()),
        is_ranked_(precedence.scores != nullptr || precedence.prefer == Prefer::last ||
                   store.known_items().first > 0),
        unsorted_candidates_(engine.spill_space()) {}

  void run() {
    mark_copies();
    list_candidates();
    assign_buckets();
    decide_candidates();
  }

 private:
  // Higher ranks come first.
  Score* read_ranks(Batch& batch, uint64_t first, size_t count) const {
    Score* ranks = batch.scratch<ResolverBuffers>().ranks.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      ranks[i] = store_.known_items().contains(first + i) ? Score{UINT64_MAX, UINT64_MAX} : Score{};
    }
    const ItemRange probe_items = store_.probe_items();
    const uint64_t begin = std::max(first, probe_items.first);
    const uint64_t end = std::min(first + count, probe_items.end);
    if (precedence_.scores != nullptr && begin < end) {
      precedence_.scores->read((begin - probe_items.first) * sizeof(Score),
                               to_mutable_bytes(std::span(ranks + (begin - first), end - begin)));
    }
    return ranks;
  }

  // Of items with equal signatures, only the first in precedence goes on to the bands.
  void mark_copies() {
    const size_t signature_bytes = store_.bands().signature_bytes();
    RangeSequence signatures(engine_, store_.size(), 1, [&](Batch& batch, size_t count) {
      auto& buffers = batch.scratch<ResolverBuffers>();
      uint8_t* bytes = buffers.signatures.reserve(count * signature_bytes + kPadding);
      store_.read_signatures(batch.first_key_index, count, bytes);
      uint32_t* starts = buffers.starts.reserve(count + 1);
      for (size_t i = 0; i <= count; ++i) starts[i] = static_cast<uint32_t>(i * signature_bytes);
      batch.keys->load_packed({bytes, starts, false, 0}, count);
      batch.scores = is_ranked_ ? read_ranks(batch, batch.first_key_index, count) : nullptr;
    });
    GroupQuery query = make_first_position_query(signatures);
    query.is_scored = precedence_.scores != nullptr || store_.known_items().first > 0;
    if (precedence_.prefer == Prefer::last) query.prefer = Prefer::last;
    query.emit = [&](Batch& batch, Results results) {
      const size_t count = results.values.size();
      const std::span states(batch.scratch<ResolverBuffers>().states.reserve(count), count);
      store_.read_states(batch.first_key_index, states);
      uint64_t original_count = 0;
      for (size_t i = 0; i < count; ++i) {
        if (states[i].kind == ItemState::no_key) continue;
        const uint64_t original = results.values[i];
        if (original == kNoPosition || original == batch.first_key_index + i) {
          ++original_count;
        } else {
          states[i] = {original, kMinHashes, ItemState::copy};
        }
      }
      store_.write_states(batch.first_key_index, states);
      original_count_ += original_count;
    };
    group_(query);
  }

  // Calls visit(index, key) for the band keys of the items that are still undecided, but not for
  // key 0.
  template <class Visit>
  void for_each_key(const NearStore::KeyedItems& items, const BandPrefilter* filter,
                    Visit visit) const {
    constexpr size_t kPrefetchItems = 2;
    const size_t key_count = key_count_;
    const auto is_undecided = [&](size_t i) { return items.states[i].kind == ItemState::kept; };
    size_t next_prefetched = 0;
    size_t prefetched_count = 0;
    for (size_t i = 0; i < items.states.size(); ++i) {
      if (!is_undecided(i)) continue;
      for (; filter != nullptr && prefetched_count <= kPrefetchItems &&
             next_prefetched < items.states.size();
           ++next_prefetched) {
        if (!is_undecided(next_prefetched)) continue;
        for (size_t key = 1; key < key_count; ++key)
          filter->prefetch(items.keys[next_prefetched * key_count + key]);
        ++prefetched_count;
      }
      --prefetched_count;
      for (size_t key = 1; key < key_count; ++key) visit(i, items.keys[i * key_count + key]);
    }
  }

  // Nothing if memory is too short for it to drop most keys.
  std::optional<BandPrefilter> build_prefilter() const {
    const uint64_t key_count =
        (is_join_ ? std::min<uint64_t>(store_.known_items().size(), original_count_)
                  : original_count_.load()) *
        key_count_;
    const size_t bytes = std::min<uint64_t>(key_count * BandPrefilter::kBytesPerKey,
                                            engine_.get_memory_share(4) * 3);
    if (bytes < key_count / 2) return std::nullopt;
    BandPrefilter filter(bytes);
    const auto add_keys = [&](ItemRange range, auto add) {
      store_.scan_keys(range, [&](Batch&, const NearStore::KeyedItems& items) {
        for_each_key(items, &filter, add);
      });
    };
    if (is_join_) {
      add_keys(store_.known_items(), [&](size_t, uint64_t key) { filter.add_target(key); });
      add_keys(store_.probe_items(), [&](size_t, uint64_t key) { filter.add_probe(key); });
    } else {
      add_keys({0, store_.size()}, [&](size_t, uint64_t key) { filter.add(key); });
    }
    return filter;
  }

  void list_candidates() {
    links_.emplace(engine_.spill_space(), engine_.reserve_memory_share(
                                              16, original_count_ * key_count_ * sizeof(uint64_t)));
    if (is_ranked_) {
      sorted_candidates_.emplace(
          engine_.spill_space(),
          engine_.reserve_memory_share(8, 4 * original_count_ * sizeof(Candidate)),
          engine_.plan().threads);
    }
    const std::optional<BandPrefilter> prefilter = build_prefilter();
    const BandPrefilter* filter = prefilter ? &*prefilter : nullptr;
    OrderedSection numbering;
    store_.scan_keys({0, store_.size()}, [&](Batch& batch, const NearStore::KeyedItems& items) {
      auto& buffers = batch.scratch<ResolverBuffers>();
      std::vector<Candidate>& candidates = buffers.candidates;
      candidates.clear();
      uint64_t* links = buffers.links.reserve(items.states.size() * key_count_);
      const Score* ranks =
          is_ranked_ ? read_ranks(batch, items.first, items.states.size()) : nullptr;
      size_t link_count = 0;
      for_each_key(items, filter, [&](size_t i, uint64_t key) {
        if (filter != nullptr && !filter->may_be_shared(key)) return;
        if (candidates.empty() || candidates.back().item != items.first + i)
          candidates.push_back({ranks != nullptr ? ranks[i] : Score{}, items.first + i, link_count,
                                0,
                                precedence_.prefer == Prefer::last &&
                                    store_.probe_items().contains(items.first + i)});
        ++candidates.back().link_count;
        links[link_count++] = key;
      });
      uint64_t first_link = 0;
      batch.sequence_token.run_in_order(numbering, [&] {
        first_link = std::exchange(link_count_, link_count_ + link_count);
        for (Candidate& candidate : candidates) candidate.first_link += first_link;
        if (!is_ranked_) unsorted_candidates_.append(to_bytes(std::span(candidates)));
      });
      links_->write(first_link * sizeof(uint64_t), to_bytes(std::span(links, link_count)));
      if (is_ranked_) sorted_candidates_->add(candidates);
    });
  }

  // Replaces each link's key by the number of the first link with that key.
  void assign_buckets() {
    if (link_count_ == 0) return;
    RangeSequence keys(engine_, link_count_, 1, [&](Batch& batch, size_t count) {
      const std::span links(batch.scratch<ResolverBuffers>().links.reserve(count), count);
      links_->read(batch.first_key_index * sizeof(uint64_t), to_mutable_bytes(links));
      batch.keys->load_integers({links.data(), sizeof(uint64_t), false}, count);
    });
    GroupQuery query = make_first_position_query(keys);
    query.emit = [&](Batch& batch, Results results) {
      links_->write(batch.first_key_index * sizeof(uint64_t), to_bytes(results.values));
    };
    group_(query);
  }

  void decide_candidates() {
    constexpr size_t kPrefetchedCandidates = 16;
    BandBuckets buckets(engine_, store_, link_count_, {is_join_, is_ranked_});
    std::vector<Candidate> pending;
    std::vector<uint64_t> links(kPrefetchedCandidates * key_count_);
    const auto decide_pending = [&] {
      StopScope::throw_if_stopped();
      read_links(pending, links.data());
      for (const bool is_deciding : {false, true}) {
        for (const uint64_t* next = links.data(); const Candidate& candidate : pending) {
          const std::span own(std::exchange(next, next + candidate.link_count),
                              candidate.link_count);
          is_deciding ? buckets.decide_item(candidate.item, own)
                      : buckets.prefetch(candidate.item, own);
        }
      }
      pending.clear();
    };
    const auto add = [&](const Candidate& candidate) {
      pending.push_back(candidate);
      if (pending.size() == kPrefetchedCandidates) decide_pending();
    };
    engine_.run_serially([&] {
      if (is_ranked_) sorted_candidates_->for_each(add);
      for (SpillReader reader(unsorted_candidates_); !reader.at_end();)
        add(reader.next_value<Candidate>());
      decide_pending();
    });
  }

  // Adjacent links take one read.
  void read_links(std::span<const Candidate> candidates, uint64_t* links) const {
    for (size_t i = 0; i < candidates.size();) {
      const uint64_t first = candidates[i].first_link;
      size_t count = 0;
      for (; i < candidates.size() && candidates[i].first_link == first + count; ++i)
        count += candidates[i].link_count;
      links_->read(first * sizeof(uint64_t), to_mutable_bytes(std::span(links, count)));
      links += count;
    }
  }

  Engine& engine_;
  NearStore& store_;
  Precedence precedence_;
  bool is_join_;
  const GroupFunction& group_;
  size_t key_count_;
  bool is_ranked_;                           // otherwise the items are in the order of precedence
  std::atomic<uint64_t> original_count_{0};  // of items that have a key and are no copy
  std::optional<SpillArray> links_;
  uint64_t link_count_ = 0;
  SpillFile unsorted_candidates_;
  std::optional<ExternalSorter<Candidate>> sorted_candidates_;
};

}  // namespace

void resolve_near_duplicates(Engine& engine, NearStore& store, Precedence precedence, bool is_join,
                             const GroupFunction& group) {
  if (store.size() > 0) NearResolver(engine, store, precedence, is_join, group).run();
}

}  // namespace keysieve
