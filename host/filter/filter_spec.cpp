#include "host/filter/filter_spec.h"

#include <fmt/format.h>

#include <cmath>

#include "host/filter/error_model.h"
#include "host/filter/filter_file.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

constexpr double kDefaultError = 1e-6;
constexpr double kMinError = 1e-18;
constexpr double kMaxError = 0.5;

}  // namespace

FilterInfo FilterSpec::describe(double set_bits) const {
  FilterInfo info;
  info.kind = shape.counts ? FilterKind::counter : FilterKind::bloom;
  info.bytes = filter_file_bytes(shape);
  info.bits = shape.blocks * kBlockBits;
  info.hashes = shape.hashes;
  info.seed = seed;
  info.settings = settings;
  if (capacity != 0) {
    info.capacity = capacity;
    info.promised_error = error;
  }
  info.fill = set_bits / static_cast<double>(info.bits);
  const double keys = keys_from_fill(shape, info.fill);
  if (info.fill < 1) info.estimated_keys = std::llround(keys);
  info.estimated_error = info.fill < 1 ? ErrorModel(shape.hashes).error(shape.blocks, keys) : 1;
  return info;
}

uint64_t FilterSpec::max_keys(uint64_t set_bits) const {
  const FilterInfo info = describe(static_cast<double>(set_bits));
  // A nearly full filter says little about its number of keys.
  if (info.fill > 0.99) return kMaxBlocks * kBlockBits;
  const double keys = keys_from_fill(shape, info.fill);
  return static_cast<uint64_t>(1.02 * keys + 5 * std::sqrt(keys));
}

void FilterSpec::check_fill(uint64_t set_bits, uint64_t bound, const std::string& name) const {
  const FilterInfo info = describe(static_cast<double>(set_bits));
  if (capacity == 0 || info.estimated_error <= 2 * error) return;
  const uint64_t needed = std::min(bound, max_keys(set_bits));
  throw Error(fmt::format(
      "{} would overfill: it is sized for {} keys at an error of {:g}, and its error would be "
      "{:.2g}. "
      "Nothing was saved; these keys need a filter with --capacity {}",
      name, with_commas(capacity), error, info.estimated_error, std::max(needed, capacity + 1)));
}

void check_sizing(const FilterSizing& sizing) {
  if ((sizing.bits || sizing.hashes) && (sizing.capacity || sizing.error)) {
    throw UsageError(
        "size a filter by --capacity and --error, or by --bits and --hashes, not both");
  }
  if (sizing.bits.has_value() != sizing.hashes.has_value())
    throw UsageError("--bits and --hashes go together");
  if (sizing.hashes && (*sizing.hashes < 1 || *sizing.hashes > kMaxHashes)) {
    throw UsageError(
        fmt::format("--hashes must be from 1 to {}, not {}", kMaxHashes, *sizing.hashes));
  }
  if (sizing.bits && (*sizing.bits < 1 || *sizing.bits > kMaxBlocks * kBlockBits)) {
    throw UsageError(fmt::format("--bits must be from 1 to 2^40, not {}", *sizing.bits));
  }
  if (sizing.capacity == 0) throw UsageError("--capacity must be at least 1");
  if (sizing.error && !(*sizing.error >= kMinError && *sizing.error <= kMaxError)) {
    throw UsageError(fmt::format("--error must be from {:g} to {:g}, not {:g}", kMinError,
                                 kMaxError, *sizing.error));
  }
}

FilterSpec make_filter_spec(FilterKind kind, const FilterSizing& sizing,
                            const KeySettings& settings) {
  FilterSpec spec{{}, sizing.seed, settings};
  if (sizing.bits) {
    spec.shape = {(*sizing.bits + kBlockBits - 1) / kBlockBits, *sizing.hashes, false};
  } else {
    spec.capacity = *sizing.capacity;
    spec.error = sizing.error.value_or(kDefaultError);
    spec.shape = choose_shape(spec.capacity, spec.error);
    if (spec.shape.blocks == 0) {
      throw UsageError(fmt::format(
          "{} keys at an error of {:g} need more than the 2^40 bits that a filter can have; "
          "split the keys, or allow a larger --error",
          with_commas(spec.capacity), spec.error));
    }
  }
  spec.shape.counts = kind == FilterKind::counter;
  return spec;
}

FilterInfo plan_filter(FilterKind kind, const FilterSizing& sizing) {
  check_sizing(sizing);
  if (!sizing.capacity) throw UsageError("a plan needs --capacity");
  const FilterSpec spec = make_filter_spec(kind, sizing, {});
  const auto bits = static_cast<double>(spec.shape.blocks * kBlockBits);
  return spec.describe(expected_fill(spec.shape, static_cast<double>(spec.capacity)) * bits);
}

}  // namespace keysieve
