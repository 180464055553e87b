#include "host/backend/gpu/known_answer_test.h"

#include <fmt/format.h>

#include "host/backend/cpu/cpu_backend.h"
#include "host/backend/gpu/resident_keys.h"
#include "host/simd/lines.h"

namespace keysieve {
namespace {

constexpr uint32_t kTestKeyCount = 600;
constexpr HashKey kTestHashKey{1, 2};

// Runs each kernel group on fixed keys, and returns all its results as bytes.
class KnownAnswerTest {
 public:
  KnownAnswerTest(Backend& backend, InstructionSet set)
      : backend_(backend), set_(set), keys_(backend.make_batch(kTestHashKey)) {
    for (uint32_t i = 0; i < kTestKeyCount; ++i) {
      const uint64_t id = mix(i) % 400;
      integers_.push_back(static_cast<uint32_t>(mix(id)));
      // Lines of many lengths, some of which are hashed as a tree.
      const size_t word_count = id % 100 == 0 ? 700 : id % 12;
      for (size_t word = 0; word < word_count; ++word)
        text_.append(std::to_string(id + word) + " ");
      text_.append(id % 7 == 0 ? "\r\n" : "\n");
    }
    std::fill_n(text_.ensure_capacity(kPadding), kPadding, '\n');
  }

  std::string run(KernelGroup group) {
    switch (group) {
      case KernelGroup::hashing:
        run_hashing();
        break;
      case KernelGroup::hash_table:
        run_hash_table();
        break;
      case KernelGroup::resident_table:
        run_resident_table();
        break;
      case KernelGroup::partition_aggregator:
        for (const EntryKind kind :
             {EntryKind::fingerprint_only, EntryKind::with_aggregate, EntryKind::scored})
          aggregate_partition({Update::add, Prefer::last, ResultKind::is_best}, kind);
        break;
      case KernelGroup::counter_array:
        run_counter_array();
        break;
      case KernelGroup::filter:
        for (const FilterShape shape : {FilterShape{64, 8, false}, FilterShape{200, 12, true}})
          run_filter(shape);
        break;
      case KernelGroup::digests:
        load_lines();
        for (const Digest digest : {Digest::md5, Digest::sha1, Digest::sha256})
          add_answer(keys_->digests(digest), kTestKeyCount * digest_bytes(digest));
        break;
      case KernelGroup::shingles:
        run_shingles();
    }
    return std::move(answer_);
  }

 private:
  template <class T>
  void add_answer(const T* items, size_t count) {
    answer_ += to_text(to_bytes(std::span(items, count)));
  }
  void add_answer(Results results) {
    if (results.values.empty()) answer_ += to_text(results.selection_mask);
    answer_ += to_text(to_bytes(results.values));
  }
  void add_answer(Totals totals) { add_answer(&totals, 1); }

  static void run_as_pass(const std::function<void(const SequenceToken&)>& step) {
    Pipeline().run_each(
        1, 1, [&](unsigned, const SequenceToken& sequence_token) { step(sequence_token); });
  }

  void load_packed_lines() {
    const std::span starts = find_lines(set_, text_.bytes(), '\n', kTestKeyCount, starts_);
    keys_->load_packed({text_.data(), starts.data(), true}, kTestKeyCount);
  }
  void load_lines() {
    if (!keys_->try_load_lines(text_.bytes(), '\n')) load_packed_lines();
  }
  void load_integers(size_t count = kTestKeyCount) {
    keys_->load_integers({integers_.data(), sizeof(uint32_t), false}, count);
  }

  void run_hashing() {
    load_lines();
    add_answer(keys_->fingerprints(), kTestKeyCount);
    load_integers();
    add_answer(keys_->fingerprints(), kTestKeyCount);
  }

  void run_hash_table() {
    const std::unique_ptr<HashTable> table = backend_.make_hash_table({true, kMiB, 0});
    const auto apply = [&](TableOp op, size_t count, uint64_t first_position) {
      load_integers(count);
      run_as_pass([&](const SequenceToken& sequence_token) {
        const Results results = table->apply(op, *keys_, first_position, sequence_token);
        if (op.result_kind != ResultKind::nothing) add_answer(results);
      });
    };
    apply({Update::add, Prefer::first, ResultKind::nothing}, 10, 0);
    apply(kInsert, kTestKeyCount, 10);  // the table grows
    apply({Update::none, Prefer::first, ResultKind::count_if_best}, kTestKeyCount, 10);
    add_answer(table->totals());
    Aggregate sum{};
    for (size_t chunk = 0; chunk < table->chunks(); ++chunk) {
      for (const KeyAggregate& key : table->list(chunk, {1, UINT64_MAX}, *keys_))
        sum = {sum.count + key.aggregate.count, sum.best + key.aggregate.best * key.key.first};
    }
    add_answer(&sum, 1);
  }

  static Score make_score(uint32_t index) { return {index % 2, index % 3}; }

  void aggregate_partition(TableOp op, EntryKind kind) {
    const AggregationSpec spec{{op.update, op.prefer, ResultKind::nothing}, op, kind};
    ByteBuffer entries;
    with_entry_type(kind, [&]<class Entry>(Entry) {
      for (uint32_t i = 0; i < kTestKeyCount; ++i) {
        Entry entry{Entry::of(fingerprint_integer(kTestHashKey, integers_[i]), 1, i)};
        if constexpr (kIsScored<Entry>) entry.score = make_score(i);
        entries.append(to_bytes(std::span(&entry, 1)));
      }
    });
    const auto aggregator = backend_.make_partition_aggregator(spec, kTestKeyCount);
    aggregator->begin(0, kTestKeyCount);
    aggregator->add(entries.bytes());
    aggregator->finish([&](Results results) { add_answer(results); });
  }

  // The CPU has no resident table, and gives the same results from a partition.
  void run_resident_table() {
    const TableOp op{Update::add, Prefer::last, ResultKind::best_position, 2};
    auto* gpu = dynamic_cast<GpuBackend*>(&backend_);
    if (gpu == nullptr) return aggregate_partition(op, EntryKind::scored);
    std::vector<Score> scores(kTestKeyCount);
    for (uint32_t i = 0; i < kTestKeyCount; ++i) scores[i] = make_score(i);
    ResidentKeys resident(*gpu, {op, true, kMiB, [] { return kTestKeyCount; }});
    load_integers();
    run_as_pass([&](const SequenceToken& sequence_token) {
      resident.append(*keys_, {.scores = scores.data()}, sequence_token);
    });
    if (!resident.try_build_table()) fail_to_allocate(kMiB);
    add_answer(resident.read_results(*keys_, 0, kTestKeyCount));
  }

  void run_counter_array() {
    // The CPU's memory grows with the range of the values.
    for (uint32_t& value : integers_) value |= 0xfff00000;
    const std::unique_ptr<CounterArray> counters = backend_.make_counter_array();
    load_integers();
    run_as_pass(
        [&](const SequenceToken& sequence_token) { counters->add(*keys_, sequence_token); });
    add_answer(counters->totals());
  }

  // On the GPU, a batch with fewer keys than the filter has blocks skips the region pass.
  void run_filter(FilterShape shape) {
    const std::unique_ptr<Filter> filter = backend_.make_filter(shape);
    for (const size_t count : {40, 450}) {
      load_integers(count);
      run_as_pass(
          [&](const SequenceToken& sequence_token) { filter->insert(*keys_, sequence_token); });
      load_integers(count + 20);
      add_answer(Results{filter->query(*keys_), {}});
    }
    load_lines();
    run_as_pass([&](const SequenceToken& sequence_token) {
      add_answer(Results{filter->test_and_insert(*keys_, sequence_token), {}});
    });
    filter->store([&](std::span<const Block> blocks) { add_answer(blocks.data(), blocks.size()); });
  }

  void run_shingles() {
    const ShingleSpec spec{3, kTestHashKey};
    load_packed_lines();
    const Shingles shingles = keys_->shingles(spec);
    add_answer(shingles.first_token, kTestKeyCount + 1);
    add_answer(shingles.bounds, 2 * std::min<size_t>(shingles.first_token[kTestKeyCount], 1000));
    add_answer(keys_->min_hashes(spec).values, size_t{kTestKeyCount} * kMinHashes);
  }

  Backend& backend_;
  InstructionSet set_;
  std::vector<uint32_t> integers_;
  ByteBuffer text_;
  Scratch<uint32_t> starts_;
  std::unique_ptr<KeyBatch> keys_;
  std::string answer_;
};

}  // namespace

void GpuBackend::verify(KernelGroup group) {
  const uint32_t bit = 1U << static_cast<uint32_t>(group);
  if (options_.is_under_test || (device_->verified_kernel_groups & bit) != 0) return;
  const std::lock_guard lock(verification_mutex_);
  if ((device_->verified_kernel_groups & bit) != 0) return;

  const InstructionSet set = options_.instruction_set;
  CpuBackend cpu(set, 1);
  GpuBackend gpu(
      device_, {.instruction_set = set, .region_bytes = 2 * sizeof(Block), .is_under_test = true});
  if (KnownAnswerTest(gpu, set).run(group) != KnownAnswerTest(cpu, set).run(group)) {
    constexpr std::array kNames{"hashing",       "hash table", "resident table", "partition",
                                "counter array", "filter",     "digest",         "MinHash"};
    throw WrongAnswer(
        fmt::format("the GPU ({}) failed the known-answer test of the {} kernels, so its hardware "
                    "or driver is faulty",
                    device_->name(), kNames.at(static_cast<size_t>(group))));
  }
  device_->verified_kernel_groups |= bit;
}

}  // namespace keysieve
