// Grouping gives each top key's count and first position, and a second pass fetches its spelling.
#include <fmt/format.h>

#include "host/executors/local_executor.h"
#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/runtime/text.h"
#include "keysieve/jobs.h"

namespace keysieve {
namespace {

// A heap with the lowest rank on top.
class TopKSelector {
 public:
  TopKSelector(Engine& engine, uint64_t requested)
      : engine_(engine),
        requested_(requested),
        capacity_(std::min(requested, compute_capacity(engine.plan()))),
        pages_((capacity_ + 1) * sizeof(TopKEntry), Pages::Size::small) {
    engine.reserve_host_memory(capacity_ * sizeof(TopKEntry));
  }

  Aggregate consider(std::span<const KeyAggregate> keys) {
    const std::lock_guard lock(mutex_);
    for (const KeyAggregate& key : keys) insert(key.aggregate);
    return size_ < requested_ ? kNoRecords : all().front().tally;
  }

  std::span<TopKEntry> all() const { return {pages_.data<TopKEntry>(), size_}; }

 private:
  static uint64_t compute_capacity(const Plan& plan) {
    return plan.host_bytes / 4 / sizeof(TopKEntry);
  }

  void insert(Aggregate tally) {
    TopKEntry* heap = pages_.data<TopKEntry>();
    if (size_ == requested_) {
      if (!TopKEntry::ranks_higher({tally}, heap[0])) return;
      std::pop_heap(heap, heap + size_--, TopKEntry::ranks_higher);
    } else if (size_ == capacity_) {
      throw Error(
          fmt::format("the memory cap has room for the top {} keys; lower -n, or use {}",
                      with_commas(capacity_), engine_.suggest_memory_option([&](const Plan& plan) {
                        return compute_capacity(plan) >= requested_;
                      })),
          Error::Cause::memory_cap);
    }
    heap[size_++] = {tally};
    std::push_heap(heap, heap + size_, TopKEntry::ranks_higher);
  }

  const Engine& engine_;
  uint64_t requested_;
  uint64_t capacity_;
  Pages pages_;
  size_t size_ = 0;
  AnnotatedMutex mutex_;
};

}  // namespace

Summary top(const Input& input, uint64_t keys, const std::string& output,
            const Resources& resources) {
  if (keys == 0) throw UsageError("-n must be at least 1");
  const auto dataset = open_dataset(input, resources);
  use_native_key_type(*dataset);
  Engine engine(resources, {.input = get_input_costs(*dataset),
                            .hash_key = random_hash_key(),
                            .compresses_output = RecordWriter::compresses({output, ""}, *dataset),
                            .may_choose_gpu = true});
  // Only the key's fields are written, so only they can clash with the count.
  const auto names_count = [](const std::vector<std::string>& fields) {
    return std::ranges::any_of(parse_key_fields(fields), [](const KeyField& field) {
      return ascii_lower(field.name) == kCountName;
    });
  };
  const bool may_clash = input.key.empty() ? !names_count(input.except) : names_count(input.key);
  const auto records = dataset->open_record_input(engine, may_clash ? std::string(kCountName) : "");
  const auto writer = records->open_top_k_writer(output);
  TopKSelector top_entries(engine, keys);

  GroupQuery grouping{
      .mode = QueryMode::aggregate, .build_side = records.get(), .prefer = Prefer::first};
  grouping.on_build_batch = [&](Batch& batch, SelectionMask is_first) {
    writer->note(batch, is_first);
  };
  grouping.build_callback_reads_mask = !dataset->bytes();  // to spool less of a pipe
  grouping.ranking = [&](std::span<const KeyAggregate> found) {
    return top_entries.consider(found);
  };
  make_local_executor(engine)->group(grouping);

  const std::span<TopKEntry> ranked = top_entries.all();
  std::ranges::sort(ranked, {}, &TopKEntry::position);
  writer->collect(ranked);
  std::ranges::sort(ranked, TopKEntry::ranks_higher);
  writer->prepare(ranked);
  return commit_job(resources, records->summary(ranked.size()), [&] { writer->commit(); });
}

}  // namespace keysieve
