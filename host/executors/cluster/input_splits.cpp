#include "host/executors/cluster/input_splits.h"

#include <filesystem>

#include "host/engine/hash_partitioner.h"

namespace keysieve {
namespace {

constexpr uint64_t kMinTaskBytes = 4 * kMiB;
// Several tasks for each thread even out their ends, once each is large enough to hide its start.
constexpr uint64_t kGoodTaskBytes = 128 * kMiB;
constexpr uint64_t kMaxTasksPerThread = 4;
// It bounds what a lost task costs.
constexpr uint64_t kMaxTaskBytes = 2 * kGiB;
// To open a file on a network takes about as long as to read so much.
constexpr uint64_t kBytesPerFile = 256 * kKiB;

uint64_t get_weight(const Source& source, Format format) {
  return *source.bytes * (source.compressed || format == Format::parquet ? 4 : 1) + kBytesPerFile;
}

uint64_t choose_task_bytes(std::span<const Dataset* const> datasets, const Workers& workers) {
  if (workers.task_bytes != 0) return workers.task_bytes;
  uint64_t total = 0;
  for (const Dataset* dataset : datasets)
    for (const Source& source : dataset->files) total += get_weight(source, dataset->input.format);
  const uint64_t each = total / std::max(workers.threads, 1U);
  const uint64_t tasks = std::clamp<uint64_t>(each / kGoodTaskBytes, 1, kMaxTasksPerThread);
  return std::clamp(each / tasks + 1, kMinTaskBytes, kMaxTaskBytes);
}

// Returns the splits in ranges of whole files.
std::vector<SplitRange> add_splits(const Dataset& dataset, uint64_t side, uint64_t task_bytes,
                                   std::vector<InputSplit>& splits) {
  std::vector<SplitRange> ranges;
  bool is_open = false;
  for (size_t file = 0; file < dataset.files.size(); ++file) {
    Source source = portable(dataset.files[file]);
    const uint64_t weight = get_weight(source, dataset.input.format);
    const uint64_t chunks = (weight - kBytesPerFile + task_bytes / 2) / task_bytes;
    if (is_open && splits.back().weight + weight / 2 <= task_bytes && chunks < 2) {
      splits.back().files.push_back(std::move(source));
      splits.back().weight += weight;
      continue;
    }
    std::vector<uint64_t> ends = chunks < 2 ? std::vector<uint64_t>() : dataset.cuts(file, chunks);
    ends.push_back(Chunk().end);
    ranges.push_back({splits.size(), ends.size()});
    for (const uint64_t end : ends) {
      source.chunk.end = end;
      splits.push_back({side, file, {source}, weight / ends.size()});
      source.chunk.begin = end;
    }
    is_open = ends.size() == 1;
  }
  return ranges;
}

}  // namespace

Source portable(Source source) {
  source.path = std::filesystem::absolute(source.path);
  source.version.device = 0;
  return source;
}

Division divide(std::span<const Dataset* const> datasets, const JobSpec& job_spec,
                const Workers& workers) {
  const uint64_t task_bytes = choose_task_bytes(datasets, workers);
  Division division;
  Schedule& schedule = division.schedule;
  for (size_t side = 0; side < datasets.size(); ++side) {
    std::vector<SplitRange> ranges = add_splits(*datasets[side], side, task_bytes, division.splits);
    schedule.splits = division.splits.size();
    if (job_spec.sides[side].is_probe_side) {
      schedule.writes = std::move(ranges);
    } else {
      schedule.first_probe_split = schedule.splits;
    }
  }
  const uint64_t busy_threads = std::min<uint64_t>(schedule.splits, workers.threads);
  schedule.partitions =
      std::clamp<uint64_t>(std::max(schedule.splits / 2, busy_threads), 1, kMaxPartitions);
  return division;
}

}  // namespace keysieve
