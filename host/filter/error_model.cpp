#include "host/filter/error_model.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace keysieve {
namespace {

constexpr double kSizeAllowance = 1.2;

double get_bits(FilterShape shape) { return static_cast<double>(shape.blocks * kBlockBits); }

// The chance that a visit of so many bits sets one of some given bits, one in each of `words`.
double chance_of_hit(uint32_t bits, uint32_t words) {
  double miss = 0;
  for (uint32_t start = 0; start < kBlockWords; ++start) {
    miss += std::pow(31.0 / 32, std::popcount(word_run(bits, start) & words)) / kBlockWords;
  }
  return 1 - miss;
}

// The number of set bits has a standard deviation of about 0.3 sqrt(bits), and this allows eight.
double highest_fill(FilterShape shape, double keys) {
  const double estimate = expected_fill(shape, keys) + 2.5 / std::sqrt(get_bits(shape));
  return std::min({estimate, keys * shape.hashes / get_bits(shape), 1.0});
}

// Sizes have 12 significant bits, so that rounding in another machine's exp() cannot change one.
uint64_t blocks_at(uint64_t step) {
  constexpr uint64_t kPerDoubling = 2048;
  const uint64_t doublings = std::max<uint64_t>(step / kPerDoubling, 1) - 1;
  return (step - doublings * kPerDoubling) << doublings;
}

uint64_t fewest_blocks(uint32_t hashes, double keys, double error) {
  const ErrorModel model(hashes);
  const auto is_enough = [&](uint64_t blocks) {
    const FilterShape shape{blocks, hashes, false};
    return model.error(blocks, keys) <= error &&
           model.error(blocks, keys_from_fill(shape, highest_fill(shape, keys))) <= 2 * error;
  };
  uint64_t too_few = 0;
  uint64_t enough = uint64_t{22} * 2048;  // the step of kMaxBlocks
  if (!is_enough(blocks_at(enough))) return 0;
  while (enough - too_few > 1) {
    const uint64_t middle = (too_few + enough) / 2;
    (is_enough(blocks_at(middle)) ? enough : too_few) = middle;
  }
  return blocks_at(enough);
}

}  // namespace

ErrorModel::ErrorModel(uint32_t hashes) {
  const FilterShape shape{1, hashes, false};
  for (uint32_t visit = 0; visit < shape.probe_count(); ++visit) {
    if (visit > 0 && shape.count_probe_bits(visit) == shape.count_probe_bits(visit - 1)) {
      job_spec_.push_back(job_spec_.back());
      continue;
    }
    std::map<double, int>& job_spec = job_spec_.emplace_back();
    for (uint32_t words = 1; words < 1U << shape.count_probe_bits(visit); ++words) {
      double rate = 0;
      for (uint32_t other = 0; other < shape.probe_count(); ++other)
        rate += chance_of_hit(shape.count_probe_bits(other), words);
      job_spec[rate] += std::popcount(words) % 2 == 0 ? 1 : -1;
    }
  }
}

double ErrorModel::error(uint64_t blocks, double keys) const {
  // 32 bits choose the block, so some blocks of a huge filter have one more hash value than others.
  const uint64_t fewer = kMaxBlocks / blocks;
  const auto all_values = static_cast<double>(kMaxBlocks);
  const double share_of_more =
      static_cast<double>((kMaxBlocks % blocks) * (fewer + 1)) / all_values;
  double error = 1;
  for (const std::map<double, int>& job_spec : job_spec_) {
    const auto match = [&](uint64_t values) {
      const double load = keys * static_cast<double>(values) / all_values;
      double sum = 0;
      for (const auto& [rate, times] : job_spec) sum += times * std::expm1(-load * rate);
      return std::clamp(sum, 0.0, 1.0);
    };
    error *= share_of_more * match(fewer + 1) + (1 - share_of_more) * match(fewer);
  }
  return error;
}

double expected_fill(FilterShape shape, double keys) {
  return -std::expm1(-keys * shape.hashes / get_bits(shape));
}

double keys_from_fill(FilterShape shape, double fill) {
  return -std::log1p(-fill) * get_bits(shape) / shape.hashes;
}

FilterShape choose_shape(uint64_t capacity, double error) {
  const auto keys = static_cast<double>(capacity);
  const double allowed_bits = kSizeAllowance * 1.44 * -std::log2(error) * keys;
  FilterShape best{0, 0, false};
  for (uint32_t hashes = 1; hashes <= kMaxHashes; ++hashes) {
    const uint64_t blocks = fewest_blocks(hashes, keys, error);
    if (blocks != 0 && (best.blocks == 0 || blocks < best.blocks)) best = {blocks, hashes, false};
    if (hashes % kBlockWords == 0 && best.blocks != 0 && get_bits(best) <= allowed_bits) break;
  }
  return best;
}

}  // namespace keysieve
