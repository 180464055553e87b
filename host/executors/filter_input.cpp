#include "host/executors/filter_input.h"

#include "host/executors/cluster/cluster_executor.h"
#include "host/executors/local_executor.h"

namespace keysieve {
namespace {

class LocalFilterInput final : public FilterInput {
 public:
  LocalFilterInput(const Dataset& dataset, const Resources& resources)
      : dataset_(dataset), resources_(resources) {}

  uint64_t count_records() override {
    const auto start = std::chrono::steady_clock::now();
    const uint64_t record_count = keysieve::count_records(dataset_, resources_);
    counting_time_ = std::chrono::steady_clock::now() - start;
    return record_count;
  }

  Engine& start_engine(MemoryRequirements requirements) override {
    requirements.input = get_input_costs(dataset_);
    requirements.may_choose_gpu = true;
    records_ = dataset_.open_record_input(engine_.emplace(resources_, requirements));
    return *engine_;
  }

  const RecordInput& insert_into(Filter& filter) override {
    make_local_executor(*engine_)->insert(*records_, filter);
    return *records_;
  }

  Summary summary() const override {
    Summary summary = records_->summary();
    summary.seconds += counting_time_.count();
    summary.phase_seconds.reading += counting_time_.count();
    return summary;
  }

 private:
  const Dataset& dataset_;
  const Resources& resources_;
  std::chrono::duration<double> counting_time_{};
  std::optional<Engine> engine_;
  std::unique_ptr<RecordInput> records_;
};

// Workers read and hash. To send whole filters instead would move more bytes than the keys have.
class ClusterFilterInput final : public FilterInput {
 public:
  ClusterFilterInput(const Dataset& dataset, HashKey hash_key, std::string filter_path,
                     const Resources& resources)
      : dataset_(dataset),
        hash_key_(hash_key),
        filter_path_(std::move(filter_path)),
        resources_(resources),
        scan_engine_(resources, {get_input_costs(dataset)}),
        records_(dataset.open_record_input(scan_engine_)),
        executor_(scan_engine_, resources) {
    // A path that cannot be written fails before the workers read anything.
    if (const auto old = get_file_status(filter_path_); old && !S_ISFIFO(old->st_mode))
      NewFile{filter_path_};
  }

  uint64_t count_records() override {
    executor_.list_fingerprints({dataset_, *records_}, hash_key_, filter_path_);
    has_fingerprints_ = true;
    return records_->record_count();
  }

  Engine& start_engine(MemoryRequirements requirements) override {
    if (!has_fingerprints_) {
      // Planning refuses a filter that does not fit, before the workers start.
      filter_engine_.emplace(resources_, requirements);
      filter_engine_.reset();
      count_records();
    }
    return filter_engine_.emplace(resources_, requirements);
  }

  const RecordInput& insert_into(Filter& filter) override {
    executor_.for_each_batch(
        *filter_engine_, [&](Batch& batch) { filter.insert(*batch.keys, batch.sequence_token); });
    return *records_;
  }

  Summary summary() const override { return executor_.add_worker_statistics(records_->summary()); }
  void clean_up() override { executor_.clean_up(); }

 private:
  const Dataset& dataset_;
  HashKey hash_key_;
  std::string filter_path_;
  const Resources& resources_;
  Engine scan_engine_;
  std::unique_ptr<RecordInput> records_;
  ClusterExecutor executor_;
  bool has_fingerprints_ = false;
  std::optional<Engine> filter_engine_;
};

}  // namespace

std::unique_ptr<FilterInput> open_filter_input(const Dataset& dataset, HashKey hash_key,
                                               const std::string& filter_path,
                                               const Resources& resources) {
  if (resources.workers != nullptr)
    return std::make_unique<ClusterFilterInput>(dataset, hash_key, filter_path, resources);
  return std::make_unique<LocalFilterInput>(dataset, resources);
}

}  // namespace keysieve
