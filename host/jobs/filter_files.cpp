// The jobs that only stream filter files, in a few megabytes whatever their size.
#include <fmt/format.h>

#include <chrono>
#include <deque>

#include "host/filter/filter_file.h"
#include "host/jobs/job_commit.h"
#include "host/records/stored_settings.h"
#include "kernels/counters.h"

namespace keysieve {
namespace {

template <class Callback>
void for_each_chunk(FilterShape shape, Callback visit) {
  constexpr uint64_t kChunkBlocks = 256 * kKiB / sizeof(Block);
  std::vector<Block> chunk;
  for (uint64_t left = shape.bytes() / sizeof(Block); left > 0; left -= chunk.size()) {
    chunk.resize(std::min(left, kChunkBlocks));
    visit(std::span(chunk));
  }
}

std::string get_options(const FilterSpec& spec) {
  const std::string size = spec.capacity != 0
                               ? fmt::format("--capacity {} --error {}", spec.capacity, spec.error)
                               : "no capacity";
  return fmt::format("--kind {} --seed {} {} and {} ({} bits, {} hashes)",
                     spec.shape.counts ? "counter" : "bloom", spec.seed, describe(spec.settings),
                     size, spec.shape.blocks * kBlockBits, spec.shape.hashes);
}

void merge_blocks(std::span<Block> into, std::span<const Block> from, bool counts) {
  for (size_t low = 0; counts && low < into.size(); low += 2) {
    for (size_t word = 0; word < kBlockWords; ++word)
      count_cells(into[low].words[word], into[low + 1].words[word], from[low].words[word]);
  }
  for (size_t i = 0; i < into.size(); ++i) {
    const Block more = from[i];  // a copy cannot overlap, so the loop runs on vectors
    for (size_t word = 0; word < kBlockWords; ++word) into[i].words[word] |= more.words[word];
  }
}

}  // namespace

FilterInfo filter_info(const std::string& path) {
  FilterReader file(path);
  for_each_chunk(file.spec().shape, [&](std::span<Block> chunk) { file.read(chunk); });
  return file.spec().describe(static_cast<double>(file.set_bits()));
}

Summary merge_filters(const std::vector<std::string>& paths, const std::string& output,
                      const Resources& resources) {
  if (paths.empty()) throw UsageError("there are no filters to merge");
  const auto start = std::chrono::steady_clock::now();
  const File lock = lock_for_replacement(output, resources);
  std::deque<FilterReader> inputs(paths.begin(), paths.end());
  const FilterSpec& spec = inputs.front().spec();
  for (const FilterReader& input : inputs) {
    if (input.spec() == spec) continue;
    throw Error(fmt::format(
        "{} has {}, but {} has {}; only filters built with the same options can merge",
        inputs.front().name(), get_options(spec), input.name(), get_options(input.spec())));
  }

  OutputPermissions permissions;
  ColumnOrders columns;
  for (const FilterReader& input : inputs) {
    permissions.restrict_to(input.permissions());
    if (columns.merge(input.columns())) continue;
    throw Error(input.name() +
                " holds whole rows that have other columns, or have them in another order; build "
                "it again, or use filter add");
  }

  FilterWriter file(output, spec, Durability::durable, permissions);
  file.set_columns(columns);
  std::vector<Block> other;
  for_each_chunk(spec.shape, [&](std::span<Block> merged) {
    inputs.front().read(merged);
    other.resize(merged.size());
    for (size_t i = 1; i < inputs.size(); ++i) {
      inputs[i].read(other);
      merge_blocks(merged, other, spec.shape.counts);
    }
    file.write(merged);
  });
  uint64_t max_keys = 0;
  for (const FilterReader& input : inputs) max_keys += spec.max_keys(input.set_bits());
  file.prepare(max_keys);

  Summary summary;
  summary.bytes_in = paths.size() * filter_file_bytes(spec.shape);
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  summary.format = "filter";
  summary.device = "cpu";
  summary.threads = 1;
  return commit_job(resources, summary, [&] { file.commit(); });
}

}  // namespace keysieve
