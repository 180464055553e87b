#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/runtime/text.h"
#include "keysieve/jobs.h"

namespace keysieve {
namespace {

constexpr uint64_t kMaxSplitParts = 100'000;

std::span<const uint32_t> parts_of_records(Batch& batch, uint32_t parts) {
  struct Partitioned {
    Scratch<uint32_t> parts;
  };
  const std::span all(batch.scratch<Partitioned>().parts.reserve(batch.record_count),
                      batch.record_count);
  std::ranges::fill(all, 0);
  const Fingerprint* keys = batch.keys->fingerprints();
  for (size_t key = 0; key < batch.keys->size(); ++key)
    all[batch.get_record_index(key)] = get_part(keys[key], parts);
  return all;
}

}  // namespace

Summary split(const Input& input, const SplitOptions& options, const Resources& resources) {
  if (options.parts < 1 || options.parts > kMaxSplitParts)
    throw UsageError("-n must be from 1 to " + with_commas(kMaxSplitParts));
  if (options.folder.empty()) throw UsageError("split needs --output-dir");
  const auto count = static_cast<uint32_t>(options.parts);
  const auto dataset = open_dataset(input, resources);
  Engine engine(resources, {get_input_costs(*dataset), hash_key_from_seed(options.seed)});
  const auto records = dataset->open_record_input(engine);
  const auto parts = records->open_parts(options.folder, count);
  records->scan([&](Batch& batch) {
    const std::span<const uint32_t> part_indexes = parts_of_records(batch, count);
    const PhaseScope writing(Phase::writing);
    parts->write(batch, part_indexes);
  });
  parts->prepare();
  return commit_job(resources, records->summary(records->records_by_file()),
                    [&] { parts->commit(); });
}

}  // namespace keysieve
